#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/problem.h"

namespace mpp::config {

struct Slips {
  std::vector<Problem> problems;
  bool fatal = false;  // parsing the text would tell nothing more
};

// Finds the slips of hand-written YAML that the parser would misread, or report somewhere else under
// another name: tabs, smart and unclosed quotes, and values that need quotes. Takes `plain_text`.
[[nodiscard]] Slips find_slips(std::string_view text, const std::string& file);

}  // namespace mpp::config
