#pragma once

#include <vector>

#include "policy/analysis/warning.h"
#include "policy/rules/policy.h"

namespace mpp {

// What can be told from how the parts of a policy meet: shadowed rules, contradictions, restrictions that a
// new name escapes, roles that others may ask for, and keys that have no effect. The loader warns of
// single values.
[[nodiscard]] std::vector<Warning> lint(const Policy& policy, Time now);

// The further warnings for a cluster in which neither the master nor the proxy authenticates frameworks.
[[nodiscard]] std::vector<Warning> lint_unauthenticated(const Policy& policy);

}  // namespace mpp
