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

// What a policy's rules claim from all frameworks, found once so that no offer has to look through them.
struct Claims {
  explicit Claims(const Policy& policy);

  std::vector<const Rule*> dedicating;  // audited ones too
  ConstraintIndex dedicated;            // of those rules, in that order
  std::vector<const Rule*> audited;     // those of the audited rules that have `dedicated` or `whole_agent`
  bool needs_view;
  bool needs_tasks;
  bool governs_launches;
};

// All that a stage may know beyond the framework and the offer.
struct Circumstances {
  const Policy& policy;
  const Claims& claims;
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
  [[nodiscard]] const Circumstances& circumstances() const { return circumstances_; }

 private:
  std::shared_ptr<const Policy> policy_;
  Claims claims_;
  PoolLedger pools_;
  Circumstances circumstances_;
};

}  // namespace mpp
