#pragma once

// Constraints in the allocator's language. It can say less than ours, so each translation lets at
// least those agents pass that the original does.

#include <span>

#include "policy/cluster/cluster_view.h"
#include "policy/mesos/offer_wishes.h"
#include "policy/rules/constraint.h"

namespace mpp {

// Agents that meet all the constraints.
[[nodiscard]] ConstraintGroups push_down(std::span<const Constraint> constraints, const ClusterView& view);
// Agents that fail one of them.
[[nodiscard]] ConstraintGroups push_down_negation(std::span<const Constraint> constraints,
                                                  const ClusterView& view);
// Agents with none of these host names.
[[nodiscard]] ConstraintGroups push_down_exclusion(std::span<const std::string> hostnames);

// The least that an offer must hold to meet the constraints.
[[nodiscard]] Amounts least_offer(std::span<const Constraint> constraints);

}  // namespace mpp
