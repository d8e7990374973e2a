#pragma once

#include "policy/engine/launch_stages.h"

namespace mpp {

// The stages of a launch that need its offers or a running executor. Their order is in launch_stages.cpp.

// The master compares each launch with the ExecutorInfo of a running executor. So one that equals what runs
// is made as it was made then, whatever the policy says now. Any other is judged as a new one, since the
// executor may have ended unseen.
[[nodiscard]] Decision reuse_executor(LaunchCase& launch);

// Each replaces resources in the framework's terms with real ones of its offers.
[[nodiscard]] Decision bind_executor(LaunchCase& launch);
// With each task's shares of pools.
[[nodiscard]] Decision bind_tasks(LaunchCase& launch);

}  // namespace mpp
