#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "policy/cluster/listing.h"
#include "policy/cluster/reservation_plan.h"
#include "policy/protocol/governor.h"
#include "proxy/master/operator_api.h"
#include "proxy/state/store.h"

namespace mpp {

// Keeps the policy's reservations true on the master. The names that it has reserved under are stored
// under "reservation/", so that it releases nothing of another proxy's. They are kept for good, since
// an agent may return with a reservation at any time.
class ReservationKeeper {
 public:
  // It writes the reservations of `status`, and calls `on_change` when it has changed the master and needs a
  // new look.
  ReservationKeeper(net::Loop& loop, OperatorApi& api, Store& store, Governor& governor, UpkeepStatus& status,
                    net::Task on_change);

  // Reserves and unreserves until `agents` fit the policy. It ignores a list that was asked for before its
  // last call to the master had ended, since that list may not show the call's effect.
  void run(const std::shared_ptr<const Listing>& agents, Time asked);

 private:
  void on_planned(std::shared_ptr<const Policy> policy, ReservationPlan plan);
  void take_next_step();
  void on_reply(const ReservationStep& step, const OperatorApi::Reply& reply);

  net::Loop& loop_;
  OperatorApi& api_;
  Store& store_;
  Governor& governor_;
  UpkeepStatus& status_;
  net::Task on_change_;
  ReservationContext context_;
  std::map<ReservationContext::Place, Time> retry_at_;  // for each of the context's refusals
  std::set<std::string> logged_;
  std::vector<ReservationStep> steps_;
  std::size_t taken_ = 0;
  bool changed_ = false;
  Time settled_;  // Time::max() while it is at work
  OperatorApi::Call call_;
};

}  // namespace mpp
