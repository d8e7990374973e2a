#pragma once

#include <string>

#include "proxy/net/loop.h"

namespace mpp {

class Governor;

// Logs, once for each policy, the resources that it bounds and no agent has.
class UnknownResourceWatch {
 public:
  UnknownResourceWatch(net::Loop& loop, const Governor& governor);

 private:
  void look();

  const Governor& governor_;
  std::string logged_policy_;  // its hash
  net::Timer timer_;
};

}  // namespace mpp
