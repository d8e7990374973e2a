#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "policy/mesos/master_abilities.h"
#include "policy/mesos/operator.pb.h"

namespace mpp {

// A launch, put together again from what the master keeps of it. A master keeps neither a task's command
// nor its `check`, so each task has a command to which no key of a policy objects.
struct RunningLaunch {
  std::string framework_id;
  std::vector<mesos::TaskInfo> tasks;  // never empty; a lone task holds its executor, if it has one
  // The master does not tell the groups of one default executor apart, so they count as one.
  std::optional<mesos::ExecutorInfo> group_executor = {};
  MasterAbilities agent_release = {};
};

// For every task that is pending or running.
void for_each_running_launch(const mesos::OperatorResponse::GetState& state,
                             const std::function<void(RunningLaunch)>& visit);

}  // namespace mpp
