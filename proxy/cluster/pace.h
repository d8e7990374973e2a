#pragma once

#include <algorithm>
#include <chrono>

#include "policy/time.h"

namespace mpp {

// How long to leave the master alone after a question that costs it much: ten times what the answer took.
// A master that merely paused is slow too. So a time counts only as far as the answer before took as long,
// and as far as the answer's size explains it.
class Pace {
 public:
  explicit Pace(Duration least_rest) : least_rest_(least_rest) {}

  // `listed` counts the agents, frameworks and tasks in the answer.
  [[nodiscard]] Duration rest_after(Duration took, int listed) {
    cost_ = std::min({took, last_took_, kMostPerEntry * listed});
    last_took_ = took;
    return std::max(least_rest_, cost_rest());
  }
  // The last rest without its lower bound, for a question that is urgent.
  [[nodiscard]] Duration cost_rest() const { return kRestFactor * cost_; }

 private:
  static constexpr int kRestFactor = 10;
  static constexpr Duration kMostPerEntry = std::chrono::microseconds(200);

  Duration least_rest_;
  Duration cost_ = Duration::zero();
  Duration last_took_ = Duration::zero();
};

}  // namespace mpp
