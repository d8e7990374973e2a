#pragma once

#include <vector>

#include "policy/analysis/warning.h"
#include "policy/rules/policy.h"

namespace mpp {

// Whether `wide` surely matches every framework that `narrow` does.
[[nodiscard]] bool match_covers(const Match& wide, const Match& narrow);

// The earlier rules that between them take every framework that `rule` matches; or none.
[[nodiscard]] std::vector<const Rule*> shadowing_rules(const Policy& policy, const Rule& rule);

// What can be told from the policy alone: shadowed rules, contradictions, restrictions that a new
// name escapes, roles that anyone may ask for, and keys that have no effect.
[[nodiscard]] std::vector<Warning> lint(const Policy& policy);

}  // namespace mpp
