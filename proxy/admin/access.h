#pragma once

#include <optional>
#include <string>

#include "config/config.h"
#include "proxy/http/message.h"

namespace mpp {

// Who may see the status page and /api/.
struct AdminAccess {
  bool on_loopback = true;
  std::string host;   // as configured, which may be a name
  std::string token;  // empty if none is configured
  bool client_certificates = false;

  // The answer for a request that may not, or nothing.
  [[nodiscard]] std::optional<http::Response> refusal(const http::Request& request) const;
};

}  // namespace mpp
