#pragma once

#include <cstddef>
#include <string>

#include "config/problem.h"

namespace mpp::config {

inline constexpr std::size_t kMaxFileBytes = 16 << 20;

// The bytes of a file or pipe. Blocks.
[[nodiscard]] Loaded<std::string> read_file(const std::string& path, std::size_t max_bytes = kMaxFileBytes);

}  // namespace mpp::config
