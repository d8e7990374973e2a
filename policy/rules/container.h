#pragma once

#include <string>

#include "policy/mesos/common.pb.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

struct ContainerOutcome {
  std::string refusal;  // names the field or image at fault; empty if the launch may go on
  bool changed = false;
};

// Each brings one part of a launch under the rule, in place. After a refusal the part is unusable.
// The same input always gives the same output, because Mesos compares an executor's launches.

// For a task with an executor, the executor's container counts, and the task's is only checked for images.
[[nodiscard]] ContainerOutcome govern_task(const ContainerRule& rule, const mesos::FrameworkInfo& framework,
                                           mesos::TaskInfo& task);
[[nodiscard]] ContainerOutcome govern_executor(const ContainerRule& rule,
                                               const mesos::FrameworkInfo& framework,
                                               mesos::ExecutorInfo& executor);
// The two parts of a task group. A running executor may be under an older rule than its new tasks.
[[nodiscard]] ContainerOutcome govern_group_executor(const ContainerRule& rule,
                                                     const mesos::FrameworkInfo& framework,
                                                     mesos::ExecutorInfo& executor);
[[nodiscard]] ContainerOutcome govern_group_task(const ContainerRule& rule,
                                                 const mesos::FrameworkInfo& framework,
                                                 mesos::TaskInfo& task);

}  // namespace mpp
