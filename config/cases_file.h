#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/problem.h"
#include "policy/analysis/cases.h"

namespace mpp::config {

// A file of cases for `test`. It has at least one, and each expects something.
[[nodiscard]] Loaded<std::vector<Case>> parse_cases(std::string_view text, const std::string& file);

}  // namespace mpp::config
