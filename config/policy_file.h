#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "config/problem.h"
#include "policy/rules/policy.h"

namespace mpp::config {

using LoadedPolicy = Loaded<std::shared_ptr<const Policy>>;

// Reports every problem, in the order of the file. `file` and `hash` name the policy in messages.
[[nodiscard]] LoadedPolicy parse_policy(std::string_view text, const std::string& file,
                                        std::string hash = "");
[[nodiscard]] LoadedPolicy load_policy(const std::string& path);

}  // namespace mpp::config
