#pragma once

// How the commands ask a running proxy. Each function blocks, fills in `answer`, and returns its
// JSON text. It throws std::runtime_error with a message for the user.

#include <google/protobuf/message.h>

#include <string>

#include "proxy/commands/commands.h"
#include "proxy/http/message.h"

namespace mpp {

// It follows a standby to the active proxy.
std::string ask_admin_listener(const Options& options, http::Request request,
                               google::protobuf::Message& answer);
// It asks at the address that frameworks are given, which `options` have in place of the master's.
std::string ask_framework_listener(const Options& options, http::Request request,
                                   google::protobuf::Message& answer);

}  // namespace mpp
