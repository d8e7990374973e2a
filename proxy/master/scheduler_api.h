#pragma once

// Requests of the v1 scheduler API.

#include <functional>
#include <string>
#include <string_view>

#include "policy/protocol/master_answer.h"
#include "proxy/http/message.h"
#include "proxy/wire/encoding.h"

namespace mpp {

inline constexpr std::string_view kSchedulerPath = "/api/v1/scheduler";
inline constexpr std::string_view kStreamIdHeader = "Mesos-Stream-Id";

// A call, written anew. Nothing of the framework's own request is in it but `authorization`.
[[nodiscard]] http::Request scheduler_request(const mesos::Call& call, wire::Encoding encoding,
                                              std::string_view stream_id, std::string_view authorization);

// A call that changes nothing, and whose answer tells who holds the framework.
[[nodiscard]] http::Request probe_request(const std::string& framework_id, std::string_view stream_id,
                                          std::string_view authorization);

// Moves the tasks of a large RECONCILE into several calls, each from `new_part`, which gives an empty one in
// the same arena. Any other call stays as it is.
void split_reconcile(mesos::Call& call, const std::function<mesos::Call*()>& new_part);

// A random UUID. Mesos's own library aborts on any other form.
[[nodiscard]] std::string new_stream_id();

}  // namespace mpp
