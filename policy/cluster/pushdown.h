#pragma once

// Translates the policy's constraints into Mesos's offer constraints, so that the master makes fewer offers
// that the proxy would decline. Mesos's can express less, so a translation may let more agents pass, but
// never fewer.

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
