#pragma once

#include <string_view>

#include "policy/mesos/record.pb.h"

namespace mpp {

// All that differs between a v0 driver and a client of the v1 API, apart from the bytes on the wire.
struct Protocol {
  std::string_view name;
  // A driver gets no answer to a call. The proxy repeats what was lost, and tells of a refusal in events.
  bool sees_answers;
  // A v1 client subscribes again when its stream ends. A driver never notices, so the proxy does it instead.
  bool client_resubscribes;
  // A driver shows its secret once, so a later change of that secret does not concern it.
  bool sends_secret_with_calls;
  // Inverse offers and the statuses of operations.
  bool has_v1_events;
  // The master's --rate_limits.
  bool rate_limited_by_master;
  // The state of a task that the policy refuses. Chronos, a driver, ignores TASK_ERROR.
  mesos::TaskState refused_task;
};

inline constexpr Protocol kDriverProtocol{.name = "v0",
                                          .sees_answers = false,
                                          .client_resubscribes = false,
                                          .sends_secret_with_calls = false,
                                          .has_v1_events = false,
                                          .rate_limited_by_master = true,
                                          .refused_task = mesos::TASK_FAILED};
inline constexpr Protocol kHttpProtocol{.name = "v1",
                                        .sees_answers = true,
                                        .client_resubscribes = true,
                                        .sends_secret_with_calls = true,
                                        .has_v1_events = true,
                                        .rate_limited_by_master = false,
                                        .refused_task = mesos::TASK_ERROR};

[[nodiscard]] inline const Protocol& protocol_of(const Peer& peer) {
  return peer.has_driver_pid() ? kDriverProtocol : kHttpProtocol;
}

}  // namespace mpp
