#pragma once

#include <utility>

#include "policy/time.h"

namespace mpp {

// A scheduler that the proxy keeps waiting for this long may time out and close its stream.
inline constexpr Duration kClientPatience = std::chrono::seconds(1);

// Knows when the proxy last failed all frameworks at once, by standing still or for lack of room. What they
// do because of that must not cost them tasks.
class OutageWatch {
 public:
  static constexpr Duration kPeriod = std::chrono::milliseconds(50);

  // Call it `kPeriod` after the last call. Returns how late it is, which is how long anything that became
  // ready at the same moment had to wait.
  Duration look(Time now) {
    last_ = last(now);
    const Time due = std::exchange(due_, now + kPeriod);
    return due < now ? now - due : Duration::zero();
  }
  // The proxy has turned a request away for lack of room.
  void on_overload(Time now) { last_ = now; }

  // After a stall, a scheduler's close may be read ahead of the next look.
  [[nodiscard]] Time last(Time now) const { return now - kClientPatience + kPeriod >= due_ ? now : last_; }

 private:
  Time due_ = Time::max();  // what precedes the first look is no outage
  Time last_;
};

}  // namespace mpp
