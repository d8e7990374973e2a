#pragma once

#include <memory>
#include <string>

#include "policy/cluster/listing.h"
#include "proxy/net/worker.h"

namespace mpp {

// Each finds the entries in a master's protobuf message, and checks them one at a time. Null if it is
// unreadable. They are for `worker`'s thread, which also frees the result.
[[nodiscard]] std::shared_ptr<const Listing> read_snapshot(std::string subscribed_event, net::Worker& worker);
// To GET_AGENTS or GET_STATE.
[[nodiscard]] std::shared_ptr<const Listing> read_response(std::string response, net::Worker& worker);

}  // namespace mpp
