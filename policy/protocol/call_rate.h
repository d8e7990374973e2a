#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "policy/protocol/governed_framework.h"

namespace mpp {

// The master's --rate_limits. It applies them to drivers only, and all reach it as v1 clients through the
// proxy. So the proxy applies them in its place, and as there, the drivers of one principal share a limit.
class MasterRateLimits {
 public:
  struct Turn {
    Time time = {};
    double rate = 0;  // zero if no limit applies
    // Set if the call is past the limit's capacity, which aborts the driver.
    std::optional<std::uint64_t> exceeded = std::nullopt;
  };

  // Takes the flag's value as the master reports it, or an empty one. False if that cannot be read.
  bool set(const std::string& flag);
  // Reserves the time at which a call that arrives now may go.
  [[nodiscard]] Turn take_turn(const mesos::FrameworkInfo& driver, Time now);

 private:
  struct Limiter {
    double rate = 0;
    std::optional<std::uint64_t> capacity = std::nullopt;
    Time next = {};
  };

  std::string flag_;
  std::map<std::string, Limiter> by_principal_;
  Limiter others_;
};

// Spaces one framework's calls out by `calls_per_second`, and by their turns under the master's limits.
class CallRate {
 public:
  // Of the latest call that had to wait.
  struct Delay {
    Time seen = {};
    Duration length = {};
    double masters_rate = 0;  // zero if it was for `calls_per_second`
  };

  explicit CallRate(const GovernedFramework& framework) : framework_(framework) {}

  [[nodiscard]] bool limited() const { return framework_.terms->call_limiter != nullptr; }
  // When the oldest call may go. If that is no later than `now`, it counts as sent.
  [[nodiscard]] Time take(Time arrived, const MasterRateLimits::Turn& turn, Time now);
  [[nodiscard]] const Delay& last_delay() const { return delay_; }

 private:
  const GovernedFramework& framework_;
  Time last_;
  Delay delay_;
};

}  // namespace mpp
