#pragma once

#include <map>
#include <memory>
#include <string>

#include "config/config.h"
#include "proxy/net/tls.h"

namespace mpp {

// How drivers are dialled. libprocess uses TLS in both directions or in neither, so the listener by which a
// driver came decides.
class DriverTls {
 public:
  // Throws std::runtime_error if a certificate cannot be loaded.
  explicit DriverTls(const config::Config& config);

  // Null for plain TCP. A stored driver's listener may be gone, and the first one then stands in.
  [[nodiscard]] std::shared_ptr<const net::TlsContext> for_listener(const std::string& name) const;

 private:
  std::string first_listener_;
  std::map<std::string, std::shared_ptr<net::TlsContext>> contexts_;  // by listener
};

}  // namespace mpp
