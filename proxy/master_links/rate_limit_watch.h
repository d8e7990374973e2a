#pragma once

#include <string>

#include "policy/protocol/call_rate.h"
#include "proxy/master/operator_api.h"

namespace mpp {

// Reads the master's --rate_limits from its flags, which change only when a master starts.
class RateLimitWatch {
 public:
  RateLimitWatch(net::Loop& loop, OperatorApi& api, MasterRateLimits& limits)
      : api_(api), limits_(limits), retry_(loop, [this] { read(); }) {}

  void read();
  // The id in a SUBSCRIBED's `master_info`, which shows a restart that was too quick to be noticed otherwise.
  void note_master(const std::string& id);

 private:
  void on_flags(const OperatorApi::Reply& reply);

  OperatorApi& api_;
  MasterRateLimits& limits_;
  OperatorApi::Call call_;
  std::string master_id_;
  std::string logged_;
  net::Timer retry_;
};

}  // namespace mpp
