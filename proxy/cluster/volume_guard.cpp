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

void add_agent(ClusterView& view, ClusterView::AgentMessage agent) {
  mesos::OperatorEvent event;
  event.set_type(mesos::OperatorEvent::AGENT_ADDED);
  *event.mutable_agent_added()->mutable_agent() = std::move(agent);
  view.apply(event);
}

// Makes a view of the volumes that the proxy has seen in offers and calls.
Job recall_volumes(const Owners& owners, ClusterView& recalled) {
  std::vector<std::string> ids;
  for (const auto& entry : owners.by_agent()) ids.push_back(entry.first);
  for (const std::string& id : ids) {
    co_yield Job::kPause;
    const Owners::OnAgent* seen = find_in(owners.by_agent(), id);
    if (!seen) continue;
    ClusterView::AgentMessage agent;
    *agent.mutable_agent_info() = seen->agent;
    // An agent with neither CPUs nor memory would be offered to nobody.
    *agent.add_total_resources() = scalar_resource("cpus", to_milli(1));
    for (const auto& [key, holding] : seen->holdings) {
      if (!holding.has_given_up_at()) *agent.add_total_resources() = holding.resource();
    }
    add_agent(recalled, std::move(agent));
  }
}

// A new master knows an agent's attributes before it returns, but not its volumes. So this supposes
// that each such agent has a volume in every role.
Job may_strand_on_awaited_agents(const Governor& governor, std::shared_ptr<const Policy> next, bool& may) {
  const auto& agents = governor.view().awaited_agents();
  std::set<std::string> roles;
  for (const auto& record : governor.records()) {
    for (const auto& role : record.second.real_roles()) roles.insert(role.second);
  }
  roles.erase(std::string(kDefaultRole));
  may = roles.size() * agents.size() > kMostSupposedVolumes;
  if (may || roles.empty() || agents.empty()) co_return;

  ClusterView supposed;
  const auto suppose = [&](auto entry) {
    ClusterView::AgentMessage agent;
    agent.mutable_agent_info()->ParsePartialFromString(entry->second);
    *agent.mutable_total_resources() = agent.agent_info().resources();
    for (const std::string& role : roles) {
      mesos::Resource& volume = *agent.add_total_resources() = scalar_resource("disk", 0);
      volume.add_reservations()->set_role(role);
      volume.mutable_disk()->mutable_persistence()->set_id("supposed");
    }
    add_agent(supposed, std::move(agent));
  };
  co_yield visit_in_steps(agents, suppose);
  std::vector<StrandedVolumes> stranded;
  Job search = find_stranded_volumes(governor.policy(), next, governor.records(), supposed, stranded);
  co_yield std::move(search);
  may = !stranded.empty();
}

}  // namespace

void VolumeGuard::ask(std::shared_ptr<const Policy> next, Callbacks callbacks) {
  runner_.stop();
  next_ = std::move(next);
  callbacks_ = std::move(callbacks);
  asked_ = loop_.now();
  if (governor_.records().empty() || next_->hash == governor_.policy()->hash) return conclude("");
  // No event tells of a new volume.
  feed_.hurry();
  feed_.set_urgent(true);
  patience_.start(kGuardPatience);
}

void VolumeGuard::cancel() {
  runner_.stop();
  feed_.set_urgent(false);
  next_.reset();
  patience_.stop();
}

void VolumeGuard::on_agents(Time asked) {
  if (next_ && asked >= asked_) judge();
}

void VolumeGuard::on_feed_error() {
  if (!next_ || !feed_.refused() || governor_.view().known()) return;
  spdlog::warn(
      "without the operator API, the new policy is checked only against the volumes that the proxy has seen");
  judge();
}

void VolumeGuard::on_impatience() {
  if (!feed_.connected() && governor_.view().snapshot_time() != Time{}) return judge();
  patience_.start(kGuardPatience);
  callbacks_.on_delay("the master has yet to tell which volumes there are");
}

void VolumeGuard::judge() {
  patience_.stop();
  if (!runner_.busy()) runner_.start(find_objections(), [this] { on_judged(); });
}

Job VolumeGuard::find_objections() {
  // The awaited agents come first, so that one that returns meanwhile is missed by neither search.
  Job search = may_strand_on_awaited_agents(governor_, next_, may_strand_);
  co_yield std::move(search);
  std::vector<StrandedVolumes> stranded;
  search = find_stranded_volumes(governor_.policy(), next_, governor_.records(), governor_.view(), stranded);
  co_yield std::move(search);
  ClusterView recalled;
  if (stranded.empty() && !governor_.view().known()) {
    co_yield recall_volumes(governor_.view().owners(), recalled);
    search = find_stranded_volumes(governor_.policy(), next_, governor_.records(), recalled, stranded);
    co_yield std::move(search);
  }
  refusal_ = stranded.empty() ? "" : next_->file + ": " + stranded_text(stranded);
}

void VolumeGuard::on_judged() {
  if (!refusal_.empty() || !may_strand_) return conclude(std::exchange(refusal_, {}));
  callbacks_.on_delay(
      "it may cut frameworks off from volumes on agents that have yet to return to the new master");
}

void VolumeGuard::conclude(const std::string& refusal) {
  cancel();
  std::exchange(callbacks_, {}).on_verdict(refusal);
}

}  // namespace mpp
