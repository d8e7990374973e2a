#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "config/problem.h"

namespace mpp {

// Where a JSON parser stopped, with the usual slips named in place of its `cause`. It quotes no text.
[[nodiscard]] config::Problem json_problem(const std::string& file, std::string_view text, std::size_t offset,
                                           std::string cause);

}  // namespace mpp
