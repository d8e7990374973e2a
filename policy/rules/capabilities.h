#pragma once

#include <absl/strings/ascii.h>

#include <string>
#include <string_view>

namespace mpp {

// Mesos's spelling, such as NET_RAW, of a Linux capability. Docker also takes "net_raw" and "CAP_NET_RAW".
[[nodiscard]] inline std::string normal_capability(std::string_view name) {
  const std::string normal = absl::AsciiStrToUpper(std::string(name));
  return normal.starts_with("CAP_") ? normal.substr(4) : normal;
}

}  // namespace mpp
