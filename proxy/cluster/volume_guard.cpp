#include "proxy/cluster/volume_guard.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <set>
#include <utility>

#include "policy/analysis/stranded_volumes.h"
#include "policy/mesos/roles.h"

namespace mpp {
namespace {

// For a fresh list of agents. After that, if the master is away, the last one will do.
constexpr Duration kGuardPatience = std::chrono::seconds(2);
constexpr std::size_t kMostSupposedVolumes = 10'000;

// A new master knows an agent's attributes before it returns, but not its volumes. So this supposes
// that each such agent has a volume in every role.
bool may_strand_on(const google::protobuf::RepeatedPtrField<mesos::AgentInfo>& agents,
                   const Governor& governor, const std::shared_ptr<const Policy>& next) {
  if (agents.empty()) return false;
  std::set<std::string> roles;
  for (const auto& [id, record] : governor.records()) {
    for (const auto& [asked, real] : record.real_roles()) roles.insert(real);
  }
  roles.erase(std::string(kDefaultRole));
  if (roles.size() * static_cast<std::size_t>(agents.size()) > kMostSupposedVolumes) return true;

  mesos::OperatorResponse::GetState state;
  for (const mesos::AgentInfo& info : agents) {
    auto& agent = *state.mutable_get_agents()->add_agents();
    *agent.mutable_agent_info() = info;
    *agent.mutable_total_resources() = info.resources();
    for (const std::string& role : roles) {
      mesos::Resource& volume = *agent.add_total_resources() = scalar_resource("disk", 0);
      volume.add_reservations()->set_role(role);
      volume.mutable_disk()->mutable_persistence()->set_id("supposed");
    }
  }
  ClusterView supposed;
  supposed.reset(state, {});
  return !stranded_volumes(governor.policy(), next, governor.records(), supposed).empty();
}

}  // namespace

void VolumeGuard::ask(std::shared_ptr<const Policy> next, Callbacks callbacks) {
  next_ = std::move(next);
  callbacks_ = std::move(callbacks);
  asked_ = loop_.now();
  if (governor_.records().empty() || next_->hash == governor_.policy()->hash) return conclude("");
  // No event tells of a new volume.
  feed_.hurry();
  patience_.start(kGuardPatience);
}

void VolumeGuard::cancel() {
  next_.reset();
  patience_.stop();
}

void VolumeGuard::on_agents(const mesos::OperatorResponse::GetAgents& agents, Time asked) {
  recovering_ = agents.recovered_agents();
  if (next_ && asked >= asked_) judge();
}

void VolumeGuard::on_feed_error() {
  if (!next_ || !feed_.refused() || governor_.view().known()) return;
  spdlog::warn("without the operator API, the new policy cannot be checked against the present volumes");
  judge();
}

void VolumeGuard::on_impatience() {
  if (!feed_.connected() && governor_.view().snapshot_time() != Time{}) return judge();
  patience_.start(kGuardPatience);
  callbacks_.on_delay("the master has yet to tell which volumes there are");
}

void VolumeGuard::judge() {
  patience_.stop();
  const auto stranded = stranded_volumes(governor_.policy(), next_, governor_.records(), governor_.view());
  if (!stranded.empty()) return conclude(next_->file + ": " + stranded_text(stranded));
  if (!may_strand_on(recovering_, governor_, next_)) return conclude("");
  callbacks_.on_delay(
      "it may cut frameworks off from volumes on agents that have yet to return to the new master");
}

void VolumeGuard::conclude(const std::string& refusal) {
  cancel();
  std::exchange(callbacks_, {}).on_verdict(refusal);
}

}  // namespace mpp
