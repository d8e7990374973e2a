#pragma once

#include <string>
#include <string_view>

#include "policy/mesos/common.pb.h"

namespace mpp {

// A SHA-256 of all that a rule could look at in an ExecutorInfo, but for its resources. It is the same for
// what the proxy sends and for what the master then lists.
[[nodiscard]] std::string executor_digest(mesos::ExecutorInfo executor);

// Digests are stored, so the bytes that go into one never change. A field that the proxy has learnt since,
// as it has `rlimits`, gets a second digest after the first, and a stored digest without it still matches.
[[nodiscard]] bool has_digest(const mesos::ExecutorInfo& executor, std::string_view stored);

}  // namespace mpp
