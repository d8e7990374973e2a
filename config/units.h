#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <variant>

namespace mpp::config {

// Each gives the value, or what is wrong with the text.

// "500ms", "30s", "1h30m", "7d", Mesos's own "10secs" and the like, or "0".
[[nodiscard]] std::variant<std::chrono::milliseconds, std::string> parse_duration(std::string_view text);
// "4096", "64KiB", "1.5GiB". As in Mesos, a KB is 1,024 bytes.
[[nodiscard]] std::variant<std::size_t, std::string> parse_size(std::string_view text);

}  // namespace mpp::config
