#include "policy/protocol/role_detour.h"

#include <algorithm>
#include <utility>

#include "policy/mesos/roles.h"

namespace mpp {

void RoleDetour::divert(mesos::Call::Subscribe& subscribe, const std::set<std::string>& recorded,
                        const std::vector<std::string>& guessed, bool restore_metrics) {
  // If this SUBSCRIBE gets no answer, the next may go to another master, and starts over.
  in_flight_ = std::exchange(next_, Step::kKeepAll);
  restore_metrics_ = restore_metrics;
  mesos::FrameworkInfo& info = *subscribe.mutable_framework_info();
  if (in_flight_ == Step::kNone) return;
  if (in_flight_ == Step::kRestoreMetrics) {
    info.clear_id();
    info.clear_failover_timeout();
    return info.set_name("mesos-policy-proxy");
  }

  const std::vector<std::string> wanted = roles_of(info);
  std::set<std::string> roles(wanted.begin(), wanted.end());
  if (in_flight_ == Step::kKeepAll) roles.insert(guessed.begin(), guessed.end());
  roles.insert(recorded.begin(), recorded.end());
  if (roles.size() > wanted.size()) {
    constexpr auto kMultiRole = mesos::FrameworkInfo::Capability::MULTI_ROLE;
    if (!has_capability(info, kMultiRole)) info.add_capabilities()->set_type(kMultiRole);
    info.clear_role();
    info.mutable_roles()->Assign(roles.begin(), roles.end());
  } else if (!restore_metrics) {
    in_flight_ = Step::kNone;
    return;
  }
  constexpr double kSecondsBetweenSteps = 60;  // its tasks outlive this stream
  info.set_failover_timeout(std::max(info.failover_timeout(), kSecondsBetweenSteps));
}

bool RoleDetour::on_answer(bool subscribed) {
  const Step step = std::exchange(in_flight_, Step::kNone);
  if (step == Step::kNone) return false;
  next_ = Step::kNone;
  if (!subscribed && step == Step::kKeepAll) next_ = Step::kKeepRecorded;
  if (subscribed && step != Step::kRestoreMetrics && restore_metrics_) next_ = Step::kRestoreMetrics;
  return true;
}

}  // namespace mpp
