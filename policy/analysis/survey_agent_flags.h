#pragma once

// What only an agent can stop: the flags of the agents, held against what a policy forbids.

#include <map>
#include <string>
#include <vector>

#include "policy/analysis/check_report.pb.h"
#include "policy/analysis/warning.h"
#include "policy/cluster/cluster_view.h"
#include "policy/mesos/operator_details.pb.h"
#include "policy/rules/policy.h"

namespace mpp {

using FlagsByAgent = std::map<std::string, mesos::AgentFlags>;  // by the agent's id

// Whether an agent's flags can defeat some rule or guard of the policy.
[[nodiscard]] bool depends_on_agent_flags(const Policy& policy);

// Adds to `out` the agents on which an entry cannot hold, and returns one warning for each entry and flag.
[[nodiscard]] std::vector<Warning> survey_agent_flags(const Policy& policy, const ClusterView& view,
                                                      const FlagsByAgent& flags, report::Check::Cluster& out);

}  // namespace mpp
