#pragma once

#include <string>

namespace mpp {

// Where a proxy's admin listener is. Proxies may share their listeners' addresses, behind a load balancer, so
// this goes by the machine's own name.
struct AdminPlace {
  std::string host;
  std::string url;  // as in "https://proxy-1:9055"; empty if unknown, or out of reach from here
  bool on_loopback = false;
};

}  // namespace mpp
