#pragma once

#include "policy/protocol/governor.h"
#include "proxy/cluster/pace.h"
#include "proxy/master/operator_api.h"
#include "proxy/net/job_runner.h"

namespace mpp {

// Asks the master's registry about agents that are lost with tasks which hold a share of a pool, or that
// a new master waits for. Nothing else tells that such an agent was marked gone, so that its tasks have ended
// for good.
class RegistryWatch {
 public:
  RegistryWatch(net::Loop& loop, OperatorApi& api, Governor& governor)
      : loop_(loop), api_(api), governor_(governor), runner_(loop) {}

  // Does nothing while no agent is lost, or the last answer is recent.
  void run();

 private:
  net::Loop& loop_;
  OperatorApi& api_;
  Governor& governor_;
  OperatorApi::Call call_;
  Time ask_after_;
  Pace pace_{std::chrono::seconds(2)};
  net::JobRunner runner_;
};

}  // namespace mpp
