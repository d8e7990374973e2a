#pragma once

#include <cstddef>
#include <map>
#include <string>

#include "policy/protocol/actions.h"
#include "policy/protocol/governor.h"
#include "policy/protocol/outage_watch.h"

namespace mpp {

class FrameworkMachine;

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

  Machines(Governor& governor, const OutageWatch& outages, SharedActions& actions,
           const MachineOptions& options)
      : governor_(governor), outages_(outages), actions_(actions), options_(options) {}

  // Call it every 100 ms, in place of Governor::tick.
  void tick(Time now);
  // It is empty if the master refuses the operator API.
  void on_listing(const mesos::OperatorResponse::GetFrameworks& listing, Time now);
  // Before a planned stop: no call is delayed any longer, and drivers lose their offers. True if one held
  // any.
  bool stop();

  [[nodiscard]] bool stopping() const { return stopping_; }
  // Some framework is not absent.
  [[nodiscard]] bool any_present() const;
  // Some machine has calls to deliver, or a time-out to put back.
  [[nodiscard]] bool busy() const;

  // For the machines.
  [[nodiscard]] Governor& governor() const { return governor_; }
  [[nodiscard]] const OutageWatch& outages() const { return outages_; }
  [[nodiscard]] const SharedActions& actions() const { return actions_; }
  [[nodiscard]] const MachineOptions& options() const { return options_; }
  [[nodiscard]] MasterRateLimits& rate_limits() { return rate_limits_; }
  [[nodiscard]] ById& by_id() { return by_id_; }

 private:
  void review_absences(Time now);

  Governor& governor_;
  const OutageWatch& outages_;
  SharedActions& actions_;
  MachineOptions options_;
  ById by_id_;
  MasterRateLimits rate_limits_;
  Time last_review_;
  bool stopping_ = false;
};

}  // namespace mpp
