#pragma once

#include <optional>
#include <string>

#include "proxy/frameworks/proxy_address.h"

namespace mpp {

// One of the listeners for frameworks.
struct ListenerInfo {
  std::string name;
  std::optional<ProxyAddress> advertise;  // already resolved
};

}  // namespace mpp
