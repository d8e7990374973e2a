#pragma once

#include "policy/mesos/operator.pb.h"

namespace mpp {

// What any framework may know of the agents. It is built from a list of allowed fields, and shows
// each resource as a plain amount, summed over roles, reservations, volumes and providers.
[[nodiscard]] mesos::OperatorResponse::GetAgents public_agents(
    const mesos::OperatorResponse::GetAgents& agents);

}  // namespace mpp
