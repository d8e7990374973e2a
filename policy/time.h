#pragma once

#include <chrono>

namespace mpp {

// The policy reads no clock: callers pass the time in. It counts from the Unix epoch, so that it can
// be stored, and must never run backwards while the process lives.
using Time = std::chrono::system_clock::time_point;
using Duration = Time::duration;

inline double to_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }
inline double epoch_seconds(Time time) { return to_seconds(time.time_since_epoch()); }

// For a number that a peer chose: negative and NaN give zero, and the most is a hundred years.
inline Duration from_seconds(double seconds) {
  constexpr double kCentury = 100 * 365.0 * 86400;
  const double bounded = seconds > kCentury ? kCentury : seconds > 0 ? seconds : 0;
  return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(bounded));
}

}  // namespace mpp
