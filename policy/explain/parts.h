#pragma once

// The parts of one framework's explanation, each in a file of its own. A Job may pause, and the framework may
// be gone by then, so a Job gets the framework's terms and no Session.

#include <cstddef>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "policy/explain/draft.h"
#include "policy/explain/report.pb.h"
#include "policy/explain/roster.h"
#include "policy/job.h"
#include "policy/rules/constraint.h"

namespace mpp {

// Writes at once what `entry` tells, and returns the Job that writes the rest.
Job explain_framework(Draft draft, const RosterEntry& entry);

// The agents that a framework may be offered, in any of its roles.
struct UsableAgents {
  std::set<std::size_t> places;  // KnownAgent::place
  int on_offer = 0;              // how many have all their free CPUs in some offer
};

// Counts how many agents pass each test on the way to one of these roles, which have the same entries. If
// none is left, it tells why in `shortage`, and finds the smallest changes that would help. While the cluster
// view is unknown it lists the constraints without counts.
Job add_funnel(const Draft& draft, const Terms& terms, std::span<const RoleTerms* const> roles,
               report::Explanation& out, report::Explanation::Cause& shortage, UsableAgents& usable);
// `start`, and then as in " 3 of 20 agents.", for a part that `add_funnel` has filled in.
[[nodiscard]] std::string agents_text(const std::string& start, const report::Explanation& part);
// Writes in `part` what would differ if an audited entry, or all of them, were enforced. `trials` are those
// of the framework's roles that would have the same entries.
Job add_preview(Draft& draft, const Terms& terms, std::span<const RoleTerms* const> trials,
                report::Explanation& part);

// Agents by the constraints that they fail, given as indexes into the rule's list.
using AgentsByFailures = std::map<std::vector<std::size_t>, std::vector<AgentFacts>>;

// Ways to let some of these agents through that touch the fewest constraints. A constraint is mended
// where a slip or a near miss shows, and is otherwise removed.
[[nodiscard]] std::vector<report::Explanation::Remedy> smallest_changes(
    std::span<const Constraint> constraints, const AgentsByFailures& failures);

// The orders that hold the framework, or an agent. A user learns their reasons, and not their authors.
void add_order_causes(Draft& draft, const Terms& terms);
// Pools, limits, and the quota limits that the proxy enforces.
void add_room_causes(Draft& draft, const Session& session);
// Why the limits and pools of an audit's trial leave no room for an offer. Empty if they leave some.
[[nodiscard]] std::string lack_of_room(const Draft& draft, const RoleTerms& role);
// The quota limits that the master enforces.
void add_quota_causes(Draft& draft, const Session& session);
// The framework's tasks that the proxy has ended, is ending or will end, and the agents that are being
// emptied for it or at its cost. It may be away, or bypass the proxy.
void add_ending_causes(Draft& draft);
// Where the framework stands under each total with `limits.reclaim`.
void add_reclaim_causes(Draft& draft);
// The offers that it holds or declines, its REVIVE calls that wait, and the frameworks that sit on offers for
// its agents.
void add_offer_causes(Draft& draft, const Session& session, const UsableAgents& usable);
// Says so if `calls_per_second` or the master's --rate_limits have lately delayed the framework's calls.
void add_call_causes(Draft& draft, const Session& session);

// It has declined several offers since its last launch.
[[nodiscard]] bool keeps_declining(const Session& session);
// A driver whose tasks end with it, as Spark's do. A scheduler of services has a failover time-out.
[[nodiscard]] bool is_like_spark(const FrameworkRecord& record);

}  // namespace mpp
