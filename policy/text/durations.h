#pragma once

#include <string>

#include "policy/time.h"

namespace mpp {

// As a policy would spell it: "500ms", "90s" as "1m30s", "12h", "7d".
[[nodiscard]] inline std::string duration_text(Duration duration) {
  constexpr std::pair<const char*, long long> kUnits[] = {
      {"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}};
  long long left = std::chrono::duration_cast<std::chrono::milliseconds>(duration).count();
  std::string text;
  for (const auto& [unit, size] : kUnits) {
    if (left >= size) text += std::to_string(left / size) + unit;
    left %= size;
  }
  return text.empty() ? "0s" : text;
}

// The same for a time that has passed or is left: in whole seconds, or above ten minutes in whole minutes.
[[nodiscard]] inline std::string rough_duration_text(Duration duration) {
  using std::chrono::floor, std::chrono::minutes;
  return duration_text(duration > minutes(10) ? floor<minutes>(duration)
                                              : floor<std::chrono::seconds>(duration));
}

}  // namespace mpp
