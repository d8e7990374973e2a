
#include "policy/engine/launches/changes.h"
#include "policy/engine/launches/stages.h"
#include "policy/mesos/executor_digest.h"

namespace mpp {

Decision reuse_executor(LaunchCase& launch) {
  if (!launch.running || !launch.running->described()) return {};
  const ExecutorRecord& first = launch.running->record;
  mesos::ExecutorInfo& executor = *launch.launch.executor;
  if (footprint_of(executor.resources(), "", "").amounts != footprint_of(first.resources(), "", "").amounts) {
    return {.reason = Reason::kExecutor,
            .text = "ExecutorInfo is not compatible with that of the running executor '" +
                    first.executor_id() + "': its resources differ"};
  }
  mesos::ExecutorInfo again = executor;
  if (repeat_changes(first, launch.launch.framework.info, again, launch.launch.group).passes() &&
      has_digest(again, first.digest())) {
    executor = std::move(again);
    launch.launch.executor_runs = true;
  }
  return {};
}

}  // namespace mpp
