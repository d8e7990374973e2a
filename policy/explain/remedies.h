#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "policy/explain/report.pb.h"
#include "policy/rules/constraint.h"

namespace mpp {

// Agents by the constraints that they fail, given as indexes into the rule's list.
using AgentsByFailures = std::map<std::vector<std::size_t>, std::vector<AgentFacts>>;

// Ways to let some of these agents through that touch the fewest constraints. A constraint is mended
// where a slip or a near miss shows, and is otherwise removed.
[[nodiscard]] std::vector<report::Explanation::Remedy> smallest_changes(
    std::span<const Constraint> constraints, const AgentsByFailures& failures);

}  // namespace mpp
