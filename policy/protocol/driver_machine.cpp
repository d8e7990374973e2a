#include "policy/protocol/driver_machine.h"

#include <algorithm>

namespace mpp {
namespace {

// A SUBSCRIBE that comes this soon after the answer to its twin has crossed that answer.
constexpr Duration kCrossingTime = std::chrono::seconds(5);
// A driver's last TEARDOWN comes on another connection, and the news of its exit may overtake it.
constexpr Duration kLastCallsTime = std::chrono::milliseconds(200);
constexpr Duration kLongestRedial = std::chrono::seconds(30);

bool has_other_scheduler(const FrameworkRegistry::Records& records, const std::string& pid,
                         const mesos::Call& call) {
  const FrameworkRecord* record = find_in(records, call.framework_id().value());
  return record && record->peer().driver_pid() != pid;
}

}  // namespace

DriverMachine::Todo DriverMachine::enter(DriverPhase phase, Todo todo) {
  phase_ = phase;
  return todo;
}

// False if the framework has since left or found another scheduler.
bool DriverMachine::is_awaited() const {
  const FrameworkRecord* record = find_in(records_, id_.value());
  return record && !record->has_left_at() && record->peer().driver_pid() == pid_;
}

// Each v1 SUBSCRIBE would make another framework, or fail this one over. But a driver under zk:// that
// really registers again has dropped offers meanwhile, and only a new subscription frees those.
bool DriverMachine::is_repeat(const DriverRequest& request, Time now) const {
  if (!is_in(kDialling, kReplacing, kSubscribing, kRegistered)) return false;
  const bool crossed = phase_ != kRegistered || request.force || now < answered_ + kCrossingTime;
  return !request.call.has_framework_id() || (request.fingerprint == fingerprint_ && crossed);
}

DriverMachine::Todo DriverMachine::subscribe(DriverRequest request) {
  const bool known = !id_.value().empty();
  const bool has_id = request.call.has_framework_id();
  if (has_id) id_ = request.call.framework_id();
  subscribe_ = std::move(*request.call.mutable_subscribe());
  // With no id, it is a stored driver that the last process did not live to answer.
  if (known) *subscribe_.mutable_framework_info()->mutable_id() = id_;
  fingerprint_ = request.fingerprint;
  answer_ = has_id && !request.force && records_.contains(id_.value()) ? kSendReregistered : kSendRegistered;
  return enter(is_in(kOutOfReach, kRedialling, kDialling) ? kDialling : kReplacing,
               {known ? kDial : kDialNew});
}

DriverMachine::Todo DriverMachine::resume(const std::string& framework_id) {
  id_.set_value(framework_id);
  return enter(kRedialling, {kDial});
}

// A stored driver may call before it has answered the dial.
DriverMachine::Todo DriverMachine::on_call() {
  return is_in(kOutOfReach, kRedialling) && is_awaited() ? enter(kResumed, {kDial, kResume}) : Todo();
}

DriverMachine::Todo DriverMachine::on_open() {
  if (phase_ == kRedialling) return is_awaited() ? enter(kResumed, {kResume}) : leave();
  return is_in(kDialling, kReplacing) ? enter(kSubscribing, {kSubscribe}) : Todo();
}

DriverMachine::Todo DriverMachine::on_subscribed(const mesos::FrameworkID& id, Time now) {
  id_ = id;
  if (phase_ != kSubscribing) return {};
  answered_ = now;
  return enter(kRegistered, {answer_});
}

DriverMachine::Todo DriverMachine::on_hang_up(HangUp how) {
  // It may only be out of reach, or the proxy out of descriptors. If it stays so, its absence ends it.
  if (is_in(kRedialling, kResumed, kReplacing) && how == HangUp::kUnreachable) return detach();
  // Only a subscription can give the framework its own failover time-out back.
  if (phase_ == kRedialling)
    return enter(kGone, is_awaited() ? Todo{kLogExit, kResume, kLeave} : Todo{kLogExit, kLeave});
  if (phase_ == kDialling) return leave();
  delay_ = kLastCallsTime;
  return enter(kHungUp, {kSetTimer});
}

DriverMachine::Todo DriverMachine::on_no_actor() {
  return phase_ == kResumed ? enter(kGone, {kLogExit, kLeave}) : Todo();
}

DriverMachine::Todo DriverMachine::on_timer() {
  // If only the connection broke, the driver has not noticed, and would wait for ever.
  if (phase_ == kHungUp) return enter(kGone, {kSendDisconnected, kLeave});
  if (phase_ != kOutOfReach) return {};
  return is_awaited() ? enter(kRedialling, {kDial}) : leave();
}

// The delay doubles from 1 s to 30 s, less up to half, so that drivers are not all dialled at once.
DriverMachine::Todo DriverMachine::detach() {
  const Duration half = longest_redial_ / 2;
  delay_ = half + Duration(std::hash<std::string>()(pid_) % static_cast<std::size_t>(half.count()));
  longest_redial_ = std::min(2 * longest_redial_, kLongestRedial);
  return enter(kOutOfReach, {kDetach, kSetTimer});
}

// v1 has no `force` and lets every newcomer win, so a stale scheduler would displace the live one.
bool is_stale_scheduler(const FrameworkRegistry::Records& records, const std::string& pid,
                        const DriverRequest& request) {
  return !request.force && has_other_scheduler(records, pid, request.call);
}

StrayCall judge_stray_call(const FrameworkRegistry::Records& records, const std::string& pid,
                           const DriverRequest& request) {
  if (has_other_scheduler(records, pid, request.call)) return StrayCall::kOfFormerOwner;
  const mesos::Call::Type type = request.call.type();
  const bool is_last =
      type == mesos::Call::ACKNOWLEDGE || type == mesos::Call::TEARDOWN || request.deactivate;
  return is_last ? StrayCall::kOfEndedDriver : StrayCall::kOfOrphan;
}

}  // namespace mpp
