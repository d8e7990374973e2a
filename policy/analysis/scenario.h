#pragma once

// Runs one made-up framework through a real Session, in place of a master.

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/engine/terms.h"
#include "policy/mesos/operator.pb.h"
#include "policy/mesos/record.pb.h"
#include "policy/mesos/resources.h"
#include "policy/rules/policy.h"

namespace mpp {

struct Scenario {
  mesos::FrameworkInfo framework;
  Peer peer;
  std::vector<mesos::AgentInfo> agents;  // idle, with ids, and with resources in normal form
  // One launch, with all but its ids. The executor of a group is Mesos's own unless it has a command.
  std::vector<mesos::TaskInfo> tasks;
  std::optional<mesos::ExecutorInfo> executor;
  bool group = false;
  std::string task_host;  // empty for the first agent that is offered
  std::string task_role;  // an asked one; empty for the first in which that agent is offered
};

struct ScenarioOutcome {
  std::shared_ptr<const Terms> terms;
  std::map<std::string, std::string>
      audited;            // the audited entries that would object, each with its last objection
  std::string rejection;  // if not empty, nothing below is set
  std::vector<std::string> roles;
  std::map<std::string, Resources> offers;     // by host name, as the framework sees them
  std::map<std::string, std::string> dropped;  // by host name, the reason
  std::vector<mesos::TaskInfo> launched;       // as the master gets them
  std::optional<mesos::ExecutorInfo> group_executor;
  std::string refusal;  // why the proxy refused the task
};

// Each agent is offered alone, so that one offer does not use up a pool for the next.
[[nodiscard]] ScenarioOutcome run_scenario(const std::shared_ptr<const Policy>& policy,
                                           const Scenario& scenario, Time now);

}  // namespace mpp
