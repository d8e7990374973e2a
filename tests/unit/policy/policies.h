#pragma once

#include <memory>
#include <string>

#include "config/policy_file.h"
#include "config/problem.h"

namespace mpp::testing {

// The version is line 1, so `text` starts on line 2.
inline std::shared_ptr<const Policy> policy_of(const std::string& text) {
  return config::or_throw(config::parse_policy("version: 1\n" + text, "policy.yaml",
                                               "hash of " + std::to_string(std::hash<std::string>()(text))));
}

}  // namespace mpp::testing
