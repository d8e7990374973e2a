#pragma once

#include <string_view>

#include "policy/analysis/doubts.h"

namespace mpp {

// Of what a template prints for a list or for a variable that is not set, such as u'ann' or <no value>.
[[nodiscard]] Doubt printed_value_doubt(std::string_view text);
// Of a pattern under `key` that is empty, or that holds several names. `quoted`: its writer meant the spaces.
[[nodiscard]] Doubt run_together_doubt(std::string_view key, std::string_view text, bool quoted);

}  // namespace mpp
