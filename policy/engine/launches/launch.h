#pragma once

#include <span>

#include "policy/mesos/common.pb.h"
#include "policy/mesos/master_abilities.h"
#include "policy/rules/match.h"

namespace mpp {

// One task, or one task group, with its executor: what the master starts or refuses as a whole.
struct Launch {
  Applicant framework;  // its `role` is the one that it asked for
  std::span<mesos::TaskInfo* const> tasks;
  // The group's executor, or that of the lone task, into which it then points. Null for a command task.
  mesos::ExecutorInfo* executor = nullptr;
  bool group = false;
  // The executor runs already. It is neither changed nor checked, and its resources do not count.
  bool executor_runs = false;
  MasterAbilities agent_release = {};  // the master's, where the proxy cannot list the agents

  [[nodiscard]] bool agent_has(MasterAbilities::Defect defect) const {
    return agent_release.known() && agent_release.has(defect);
  }
};

}  // namespace mpp
