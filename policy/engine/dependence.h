#pragma once

// What the engine's decisions depend on, for those who have to find it out from the master first.

#include <optional>

#include "policy/engine/cluster_context.h"
#include "policy/engine/terms.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

// Whether some `match` has `id`, which a new framework only gets with SUBSCRIBED.
[[nodiscard]] bool depends_on_id(const Policy& policy);
// Whether an enforced entry may treat frameworks differently by their user.
[[nodiscard]] bool depends_on_user(const Policy& policy);
// Whether constraints, its own or another rule's, may keep agents from the framework.
[[nodiscard]] bool is_constrained(const Terms& terms, const PolicySummary& summary);
// Whether the role's tasks keep other frameworks off their agents.
[[nodiscard]] inline bool takes_whole_agents(const RoleTerms& role) { return role.rule->offers.whole_agent; }
// Whether the role's offers depend on what its tasks hold.
[[nodiscard]] inline bool depends_on_use(const RoleTerms& role) {
  return !role.bounds.empty() || takes_whole_agents(role) || role.hold_at_most;
}

// The FrameworkInfo by which launches in this role are judged, if it differs from the record's. While the
// master has not confirmed the framework's user, that is left empty, which the checks take for root.
[[nodiscard]] std::optional<mesos::FrameworkInfo> with_unknown_user(const FrameworkRecord& record,
                                                                    const RoleTerms& role);
// Whether the role would have another rule, were the framework's unconfirmed user another.
[[nodiscard]] bool rule_rests_on_unconfirmed_user(const FrameworkRecord& record, const Policy& policy,
                                                  const RoleTerms& role);

}  // namespace mpp
