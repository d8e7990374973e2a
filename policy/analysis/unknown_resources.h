#pragma once

#include <cstddef>
#include <vector>

#include "policy/analysis/warning.h"
#include "policy/rules/policy.h"

namespace mpp {

// The first `most` places at which the policy gives an amount of a resource that `totals` lacks, or shows
// one.
[[nodiscard]] std::vector<Warning> unknown_resources(const Policy& policy, const Amounts& totals,
                                                     std::size_t most);

}  // namespace mpp
