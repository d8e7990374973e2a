#pragma once

// The one model of what Mesos's allocator does, with the master's default flags.

#include "policy/cluster/cluster_view.h"
#include "policy/engine/decision.h"
#include "policy/engine/terms.h"

namespace mpp {

// Whether the master offers this agent to the framework at all: it must be active, and agents with GPUs or
// in another region need a capability.
[[nodiscard]] Decision master_considers(const KnownAgent& agent, const Terms& terms, const ClusterView& view);

// Fills in the offer that the master would make to the role if the agent were idle, or says why it would
// make none. The offer has no id.
[[nodiscard]] Decision master_offer(const KnownAgent& agent, const Terms& terms, const RoleTerms& role,
                                    mesos::Offer& offer);

// Whether the master may offer this resource, in normal form, to the real role.
[[nodiscard]] bool is_allocatable(const mesos::Resource& resource, const Terms& terms, std::string_view role);

}  // namespace mpp
