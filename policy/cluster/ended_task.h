#pragma once

#include <optional>

#include "policy/cluster/charges.h"
#include "policy/cluster/task_list.h"

namespace mpp {

// A task that has left the cluster view. The references live only as long as the call that reports it.
struct EndedTask {
  const TaskKey& key;
  const KnownTask& task;
  std::optional<mesos::TaskState> state;  // nothing where the master only stopped listing it
  const Charges& charges;
  const mesos::FrameworkInfo* framework;  // as the master has it; null if it has removed the framework
  // The task has shares of pools, and its agent has not confirmed the end. It is reported a second time, with
  // KnownTask::end_unconfirmed set, when the shares are freed.
  bool keeps_shares = false;
};

}  // namespace mpp
