#pragma once

#include "policy/session/governor.h"
#include "proxy/frameworks/framework.h"
#include "proxy/frameworks/secrets.h"

namespace mpp {

// Every framework's link to the master. It must outlive the front ends.
class Frameworks {
 public:
  // `subscribe` must have passed `call_error`. A refusal comes to the client as an ERROR event.
  Framework& subscribe(const mesos::Call::Subscribe& subscribe, Arrival arrival, FrameworkClient& client);
  // Takes up one of `governor().records()` after a restart, for a driver that can still be dialled.
  // The client gets SUBSCRIBED all the same, and a reconciliation follows.
  Framework& resume(const FrameworkRecord& record, Arrival arrival, FrameworkClient& client);

  [[nodiscard]] Governor& governor();
  // A reload replaces what it holds, so keep no pointer into it.
  [[nodiscard]] const Secrets& secrets() const;
};

}  // namespace mpp
