#pragma once

#include <string>
#include <vector>

#include "policy/mesos/scheduler.pb.h"
#include "policy/protocol/framework_registry.h"

namespace mpp {

struct DriverRequest {
  mesos::Call call;             // has passed `call_error`
  bool force = false;           // with SUBSCRIBE: it may displace another driver
  bool deactivate = false;      // the driver has aborted; `call` is a SUPPRESS of all roles
  std::size_t fingerprint = 0;  // with SUBSCRIBE: equal for the repeats of one message
};

enum class DriverPhase {
  kOutOfReach,   // the proxy waits to dial a stored driver; its framework is on the failover grace
  kRedialling,   // a stored driver is being dialled
  kResumed,      // a stored driver is served again, and never knew that it was not registered
  kDialling,     // its SUBSCRIBE waits for the connection, so one that cannot be dialled leaves no trace
  kReplacing,    // as kDialling, while its former subscription still takes its calls
  kSubscribing,  // its SUBSCRIBE has been passed on
  kRegistered,   // and answered
  kHungUp,       // the connection has ended, and the driver's last calls may still come
  kGone,         // the machine can be destroyed
};

// An arrow names the machine's method that gets the result.
enum class DriverAction {
  kDial,              // unless there is a connection. -> on_open, also if it is open by now, or on_hang_up
  kDialNew,           // the same, within the limits for drivers that have never registered
  kSubscribe,         // with `take_subscribe`, in place of any former subscription. -> on_subscribed
  kResume,            // subscribe from the framework's record
  kSendRegistered,    // FrameworkRegisteredMessage
  kSendReregistered,  // FrameworkReregisteredMessage
  kSendDisconnected,  // the error "Framework disconnected", over a new connection
  kSetTimer,          // for `delay`, in place of any earlier one. -> on_timer
  kDetach,            // close the connection and the subscription: the failover grace stays
  kLogExit,           // the driver ended while the proxy was away
  kLeave,             // close both for good: a subscribed framework's own failover time-out applies
};

// The life of the v0 driver at one pid, for which the proxy's connection to it stands, as at a master. Each
// input returns what to do, in order. The framework's life at the master is a FrameworkMachine's.
class DriverMachine {
 public:
  using Todo = std::vector<DriverAction>;
  enum class HangUp { kClosed, kRefused, kUnreachable };  // in the last two it never opened

  // `subscribe` or `resume` must follow.
  DriverMachine(const FrameworkRegistry::Records& records, std::string pid)
      : records_(records), pid_(std::move(pid)) {}

  // From the driver. A SUBSCRIBE that is a repeat gets `answer`, and any other goes to `subscribe`.
  [[nodiscard]] bool is_repeat(const DriverRequest& request, Time now) const;
  [[nodiscard]] Todo answer() const { return phase_ == kRegistered ? Todo{answer_} : Todo(); }
  [[nodiscard]] Todo subscribe(DriverRequest request);
  [[nodiscard]] Todo on_call();
  // From the connection. `on_no_actor`: the process at that port has no actor of this pid.
  [[nodiscard]] Todo on_open();
  [[nodiscard]] Todo on_hang_up(HangUp how);
  [[nodiscard]] Todo on_no_actor();
  // From the proxy. `detach` is for a driver that does not read, and `leave` for a subscription's end.
  [[nodiscard]] Todo resume(const std::string& framework_id);
  [[nodiscard]] Todo on_subscribed(const mesos::FrameworkID& id, Time now);
  [[nodiscard]] Todo on_timer();
  [[nodiscard]] Todo detach();
  [[nodiscard]] Todo leave() { return enter(kGone, {kLeave}); }

  [[nodiscard]] DriverPhase phase() const { return phase_; }
  // Whether to send it events. A driver that is registering again would drop them.
  [[nodiscard]] bool takes_events() const { return is_in(kResumed, kSubscribing, kRegistered); }
  // Empty for a new framework, until the master has given one.
  [[nodiscard]] const mesos::FrameworkID& id() const { return id_; }
  [[nodiscard]] mesos::Call::Subscribe take_subscribe() { return std::move(subscribe_); }
  [[nodiscard]] Duration delay() const { return delay_; }

 private:
  using enum DriverPhase;
  using enum DriverAction;

  Todo enter(DriverPhase phase, Todo todo);
  [[nodiscard]] bool is_in(auto... any) const { return ((phase_ == any) || ...); }
  [[nodiscard]] bool is_awaited() const;

  const FrameworkRegistry::Records& records_;
  std::string pid_;
  DriverPhase phase_ = kOutOfReach;
  mesos::FrameworkID id_;
  mesos::Call::Subscribe subscribe_;  // the last one, which the next three describe
  std::size_t fingerprint_ = 0;
  DriverAction answer_ = kSendRegistered;
  Time answered_;
  Duration delay_ = {};
  Duration longest_redial_ = std::chrono::seconds(1);
};

// Whether this SUBSCRIBE is to be refused, because its framework has failed over to another scheduler.
[[nodiscard]] bool is_stale_scheduler(const FrameworkRegistry::Records& records, const std::string& pid,
                                      const DriverRequest& request);

// What a call is, if it comes from a pid that has no machine.
enum class StrayCall {
  kOfFormerOwner,  // its framework has another scheduler
  kOfEndedDriver,  // a driver's ordinary last call after a TEARDOWN or an error
  kOfOrphan,       // the driver believes that it is registered, and must be told that it is disconnected
};
[[nodiscard]] StrayCall judge_stray_call(const FrameworkRegistry::Records& records, const std::string& pid,
                                         const DriverRequest& request);

}  // namespace mpp
