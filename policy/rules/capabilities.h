#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace mpp {

// Mesos's spelling, such as NET_RAW, of a Linux capability. Docker also takes "net_raw" and "CAP_NET_RAW".
[[nodiscard]] inline std::string normal_capability(std::string_view name) {
  std::string normal(name);
  std::ranges::transform(normal, normal.begin(),
                         [](unsigned char c) { return static_cast<char>(std::toupper(c)); });
  return normal.starts_with("CAP_") ? normal.substr(4) : normal;
}

}  // namespace mpp
