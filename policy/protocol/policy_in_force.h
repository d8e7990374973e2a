#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>

#include "policy/engine/offer_gate.h"
#include "policy/engine/pushdowns.h"
#include "policy/protocol/framework_registry.h"

namespace mpp {

struct GovernorOptions {
  Duration failover_grace = std::chrono::hours(24);
  bool pushdown = true;                // false where the "master" may be another proxy
  PolicyLoader load_policy = nullptr;  // for the former policies that frameworks are still under
};

// Today's policy, and what is worked out from it and the cluster once for all frameworks.
class PolicyInForce {
 public:
  // `set` must follow before anything else is asked.
  PolicyInForce(GovernorOptions options, Ledgers& ledgers)
      : options_(std::move(options)), ledgers_(ledgers) {}

  // `begin_revision` must follow.
  void set(std::shared_ptr<const Policy> policy, const AgentClaims& agent_claims);
  void begin_revision(Time now);
  // A guard or an exception has begun or ended since the revision began.
  [[nodiscard]] bool revision_due(Time now) const { return now >= next_edge_; }
  // True if the cluster has changed in a way that may change a framework's terms or pushdown.
  [[nodiscard]] bool follow_cluster(Time now);

  [[nodiscard]] const std::shared_ptr<const Policy>& policy() const { return idle_->policy(); }
  // Rises with each new policy, and when a guard or an exception begins or ends. Never zero.
  [[nodiscard]] std::uint64_t revision() const { return revision_; }
  [[nodiscard]] const GovernorOptions& options() const { return options_; }
  [[nodiscard]] Pushdown pushdown(const Terms& terms) { return pushdowns_.of(terms, *live_); }
  // For the engine's stages: the cluster as it is, and as if nothing ran.
  [[nodiscard]] const ClusterContext& cluster_context() const { return *live_; }
  [[nodiscard]] const IdleCluster& idle_cluster() const { return *idle_; }
  [[nodiscard]] LiveCluster live_cluster() { return {ledgers_, first_picks_, live_}; }

 private:
  GovernorOptions options_;
  Ledgers& ledgers_;
  std::unique_ptr<IdleCluster> idle_;
  std::unique_ptr<ClusterContext> live_;
  FirstPicks first_picks_;
  Pushdowns pushdowns_;
  std::uint64_t revision_ = 0;
  Time next_edge_;
  // The view as `follow_cluster` last saw it.
  bool view_known_ = false;
  Time snapshot_;
  std::set<std::string> repeated_attributes_;
};

}  // namespace mpp
