#include "policy/text/shell.h"

#include <re2/re2.h>

#include <algorithm>

namespace mpp {

bool is_plain_to_a_shell(std::string_view text) {
  return text.find_first_of("\n;&|<>()`$\\\"'") == std::string_view::npos;
}

bool escapes_double_quotes(std::string_view text) {
  if (std::ranges::none_of(text, [](char c) { return c == '"' || c == '`' || c == '$'; })) return false;
  // A backslash right after a dollar sign may hide a line break between it and a bracket.
  static const RE2 kInert(R"re((?s)([^"`$\\]|\\.|\$+([^"`$\\(\[{]|\\[^\n]|\{\w+\}|$))*)re", RE2::Latin1);
  return !RE2::FullMatch({text.data(), text.size()}, kInert);
}

}  // namespace mpp
