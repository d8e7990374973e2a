#pragma once

// The events that the proxy makes in the master's place.

#include <string>

#include "policy/mesos/scheduler.pb.h"
#include "policy/protocol/governed_framework.h"

namespace mpp {

[[nodiscard]] mesos::Event rescind_event(const std::string& offer_id);
[[nodiscard]] mesos::Event error_event(std::string_view message);

// The end of a task that never reached an agent. With `retry`, it may run on a later offer.
[[nodiscard]] mesos::Event task_failure_event(const GovernedFramework& framework, const std::string& task,
                                              const std::string& agent, bool retry,
                                              mesos::TaskStatus::Reason reason, const std::string& message,
                                              Time now);

// The end of an operation that has an id. `agent` may be empty.
[[nodiscard]] mesos::Event operation_event(const mesos::Offer::Operation& operation, const std::string& agent,
                                           mesos::OperationState state);

}  // namespace mpp
