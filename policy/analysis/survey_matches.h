#pragma once

#include <memory>
#include <vector>

#include "policy/analysis/warning.h"
#include "policy/cluster/cluster_view.h"
#include "policy/rules/policy.h"

namespace mpp {

// Warns of the running frameworks that the policy would reject, and of a name, principal or user in a `match`
// that fits none of them and is close to one that does.
[[nodiscard]] std::vector<Warning> survey_matches(const std::shared_ptr<const Policy>& policy,
                                                  const ClusterView& view, Time now);

}  // namespace mpp
