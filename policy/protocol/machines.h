#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "policy/protocol/actions.h"
#include "policy/protocol/governor.h"

namespace mpp {

class FrameworkMachine;

// A scheduler that the proxy keeps waiting for this long may time out and close its stream.
inline constexpr Duration kClientPatience = std::chrono::seconds(1);

struct MachineOptions {
  Duration absence_timeout = std::chrono::minutes(5);
  std::size_t queued_calls = 100'000;  // of one framework
  std::size_t queued_bytes = 64 << 20;
};

// What the machines of all frameworks share. It owns none of them, and must outlive them. At the start, the
// host makes a machine for each of the governor's records that has no `left_at`.
class Machines {
 public:
  // Several machines have one id while a framework subscribes again. New frameworks have the empty one.
  using ById = std::multimap<std::string, FrameworkMachine*, std::less<>>;

  Machines(Governor& governor, SharedActions& actions, const MachineOptions& options)
      : governor_(governor), actions_(actions), options_(options) {}

  // Call it every 100 ms, in place of Governor::tick. A gap of a second shows that the proxy stood still.
  void tick(Time now);
  // The proxy has turned a request away for lack of room.
  void on_overload(Time now) { last_outage_ = now; }
  // It is empty if the master refuses the operator API.
  void on_listing(const mesos::OperatorResponse::GetFrameworks& listing, Time now);
  // Before a planned stop: no call is delayed any longer, and drivers lose their offers. True if one held
  // any.
  bool stop();

  // When the proxy last failed all frameworks at once. What they do because of that must not cost them tasks.
  [[nodiscard]] Time last_outage(Time now) const;
  [[nodiscard]] bool stopping() const { return stopping_; }
  // Some framework is not absent.
  [[nodiscard]] bool any_present() const;
  // Some machine has calls to deliver, or a time-out to put back.
  [[nodiscard]] bool busy() const;

  // For the machines.
  [[nodiscard]] Governor& governor() const { return governor_; }
  [[nodiscard]] const SharedActions& actions() const { return actions_; }
  [[nodiscard]] const MachineOptions& options() const { return options_; }
  [[nodiscard]] MasterRateLimits& rate_limits() { return rate_limits_; }
  [[nodiscard]] ById& by_id() { return by_id_; }

 private:
  void review_absences(Time now);

  Governor& governor_;
  SharedActions& actions_;
  MachineOptions options_;
  ById by_id_;
  MasterRateLimits rate_limits_;
  Time last_tick_ = Time::max();
  Time last_outage_;
  Time last_review_;
  bool stopping_ = false;
};

}  // namespace mpp
