#pragma once

#include <absl/time/time.h>

#include <bitset>
#include <cstddef>
#include <memory>
#include <optional>

#include "policy/time.h"

namespace mpp {

// When a guard, an exception or a reservation holds: its `during`, `from` and `until`. Without any, always.
class Schedule {
 public:
  static constexpr std::size_t kMinutesInDay = 1440;
  using Week = std::bitset<7 * kMinutesInDay>;  // by the minute, from Monday 00:00

  // It holds while the zone's clocks show one of these minutes.
  void keep_to(const Week& week, absl::TimeZone zone);
  void begin_at(Time start) { from_ = start; }
  void end_at(Time end) { until_ = end; }

  [[nodiscard]] bool includes(Time time) const;
  // The first time after `time` at which `includes` may change, or Time::max().
  [[nodiscard]] Time next_edge(Time time) const;
  // It has `during` or `until`. With `from` alone it will hold for good.
  [[nodiscard]] bool temporary() const { return week_ || until_; }
  // Before then it never holds.
  [[nodiscard]] std::optional<Time> from() const { return from_; }
  // From then on it never holds.
  [[nodiscard]] std::optional<Time> until() const { return until_; }

 private:
  std::shared_ptr<const Week> week_;
  absl::TimeZone zone_;
  std::optional<Time> from_;
  std::optional<Time> until_;
};

}  // namespace mpp
