#pragma once

#include "metrics/condition.h"
#include "proxy/cluster/quota_keeper.h"
#include "proxy/cluster/registry_watch.h"
#include "proxy/cluster/reservation_keeper.h"
#include "proxy/cluster/view_feed.h"
#include "proxy/cluster/volume_guard.h"

namespace mpp {

// All that the active proxy does as an operator. Each list of agents that the feed brings drives the
// rest. It keeps `view_error` and `upkeep` in the condition.
class ClusterOperator {
 public:
  // Every argument must outlive it, and `store` must go in the same turn of the loop, as a flush may be
  // waiting. Throws StateError if a stored entry is damaged.
  ClusterOperator(net::Loop& loop, Master& master, const Secrets& secrets, Governor& governor, Store& store,
                  ProxyCondition& condition, std::size_t record_bytes);
  ClusterOperator(ClusterOperator&&) = delete;
  ~ClusterOperator();

  // Call it when the policy or the credential has changed.
  void look_again() { feed_.hurry(); }
  [[nodiscard]] VolumeGuard& volume_guard() { return guard_; }
  [[nodiscard]] ViewFeed& feed() { return feed_; }

 private:
  void on_agents(const ViewFeed::Agents& agents, Time asked);
  void on_feed_error();
  void log_unknown_resources();

  Governor& governor_;
  ProxyCondition& condition_;
  OperatorApi api_;
  ViewFeed feed_;
  VolumeGuard guard_;
  RegistryWatch registry_;
  QuotaKeeper quotas_;
  ReservationKeeper reservations_;
  std::string logged_policy_;  // its hash
};

}  // namespace mpp
