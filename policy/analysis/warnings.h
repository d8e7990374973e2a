#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "policy/rules/constraint.h"
#include "policy/rules/place.h"
#include "policy/rules/policy.h"

namespace mpp {

// Something in a valid policy that its writer may not have meant.
struct Warning {
  Place place = {};
  std::string text;
};

// What can be told from how the parts of a policy meet: shadowed rules, contradictions, restrictions that a
// new name escapes, roles that others may ask for, and keys that have no effect. The loader warns of
// single values.
[[nodiscard]] std::vector<Warning> lint(const Policy& policy, Time now);
// The further warnings for a cluster in which neither the master nor the proxy authenticates frameworks.
[[nodiscard]] std::vector<Warning> lint_unauthenticated(const Policy& policy);

// The constraints that cannot hold together with the others, for an agent with one value for each
// name. It reports nothing where it cannot tell: between two regular expressions, and on lists of hundreds of
// values.
[[nodiscard]] std::vector<Warning> find_contradictions(std::span<const Constraint> constraints);

// The resources of which `totals` has any, and the policy's pools, in order.
[[nodiscard]] std::vector<std::string> known_resources(const Policy& policy, const Amounts& totals);
// The first `most` places at which the policy bounds, reserves or shows any other resource.
[[nodiscard]] std::vector<Warning> unknown_resources(const Policy& policy, const Amounts& totals,
                                                     std::size_t most);

}  // namespace mpp
