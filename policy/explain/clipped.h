#pragma once

#include <string>
#include <string_view>

namespace mpp {

// A peer's text, cut to a length that is safe to keep and to show.
[[nodiscard]] inline std::string clipped(std::string_view text) {
  constexpr std::size_t kLongest = 1000;
  return text.size() <= kLongest ? std::string(text) : std::string(text.substr(0, kLongest)) + "...";
}

}  // namespace mpp
