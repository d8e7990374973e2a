#pragma once

// A policy held against a real cluster.

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "policy/analysis/warning.h"
#include "policy/cluster/cluster_view.h"
#include "policy/rules/policy.h"

namespace mpp {

struct RuleReach {
  const Rule* rule = nullptr;
  std::size_t agents = 0;
  Amounts resources;  // the totals of those agents, of the types that the rule shows
};

struct AgentSurvey {
  std::vector<RuleReach> reach;     // for each rule, and for unmatched frameworks if there can be any
  std::vector<std::string> unused;  // host names of the agents that no rule can use
  std::vector<Warning> warnings;
};

[[nodiscard]] AgentSurvey survey_agents(const std::shared_ptr<const Policy>& policy, const ClusterView& view,
                                        Time now);

struct FrameworkChange {
  std::string id;
  std::string name;
  const Rule* rule = nullptr;
  std::vector<std::string> changes;  // phrases for people
  bool gets_other_roles = false;
};

struct FrameworkSurvey {
  std::vector<FrameworkChange> frameworks;
};

// What the policy would do to the frameworks that the master knows; see presumptions.h.
[[nodiscard]] FrameworkSurvey survey_frameworks(const std::shared_ptr<const Policy>& policy,
                                                const ClusterView& view, Time now);

// All that the master tells of its frameworks, by id, as if each had subscribed through the proxy.
[[nodiscard]] std::map<std::string, FrameworkRecord, std::less<>> records_of(const ClusterView& view);

}  // namespace mpp
