#pragma once

#include <memory>
#include <vector>

#include "policy/archive.h"
#include "policy/cluster/cluster_view.h"
#include "policy/cluster/usage.h"
#include "policy/rules/constraint_index.h"
#include "policy/rules/policy.h"

namespace mpp {

class FirstPicks;
struct AgentClaims;

// What the stages need to know of the policy as a whole, found once so that no offer has to search the rules.
struct PolicySummary {
  explicit PolicySummary(const Policy& policy);

  std::vector<const Rule*> dedicating;  // audited ones too
  ConstraintIndex dedicated;            // of those rules, in that order
  std::vector<const Rule*> audited;     // those of the audited rules that have `dedicated` or `whole_agent`
  bool needs_view;
  bool needs_tasks;
  bool governs_launches;
};

// All that a stage may know beyond the framework and the offer.
struct ClusterContext {
  const Policy& policy;
  const PolicySummary& summary;
  const ClusterView& view;
  const PoolLedger& pools;
  // These are null for an idle cluster, in which no framework runs or waits for anything.
  const Usage* usage = nullptr;
  const FirstPicks* first_picks = nullptr;
  const AgentClaims* agent_claims = nullptr;

  [[nodiscard]] bool idle() const { return usage == nullptr; }
};

// A view's agents as if nothing ran on them: what a policy allows, whatever frameworks do at the moment.
// The view must outlive it.
class IdleCluster final : Archive {
 public:
  IdleCluster(std::shared_ptr<const Policy> policy, const ClusterView& view);
  IdleCluster(IdleCluster&&) = delete;

  [[nodiscard]] const std::shared_ptr<const Policy>& policy() const { return policy_; }
  [[nodiscard]] const ClusterContext& cluster_context() const { return context_; }

 private:
  std::shared_ptr<const Policy> policy_;
  PolicySummary summary_;
  PoolLedger pools_;
  ClusterContext context_;
};

}  // namespace mpp
