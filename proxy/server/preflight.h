#pragma once

#include <string>
#include <vector>

#include "config/config.h"

namespace mpp {

// What would keep `serve` from starting with a config. Each is a sentence that names its file or address.
struct Preflight {
  std::vector<std::string> errors;
  std::vector<std::string> warnings;  // those that hang on this machine or user, which may not be the proxy's
};

// Reads each file that the config names with the code that `serve` uses, and changes nothing. Blocks.
[[nodiscard]] Preflight preflight(const config::Config& config);

// Those of its warnings that `serve` logs too.
[[nodiscard]] std::vector<std::string> risks_to_orders(const config::Config& config);

// Throws std::runtime_error if the proxies would hold their election where the masters hold theirs.
void require_own_path(const config::Config& config);

}  // namespace mpp
