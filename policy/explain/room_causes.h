#pragma once

// The parts of an explanation that tell of limits, quota limits and pools, and of who fills them.

#include "policy/explain/draft.h"

namespace mpp {

// Pools, limits, and the quota limits that the proxy enforces.
void add_room_causes(Draft& draft, const Session& session);
// The quota limits that the master enforces.
void add_quota_causes(Draft& draft, const Session& session);

// Why the limits and pools of these terms, which may be those of a trial, leave no room for an offer. Empty
// if they leave some.
[[nodiscard]] std::string lack_of_room(const Draft& draft, const Session& session, const RoleTerms& role);

}  // namespace mpp
