#include "policy/engine/cluster_context.h"

#include <algorithm>

#include "policy/engine/launches/checks.h"

namespace mpp {

PolicySummary::PolicySummary(const Policy& policy)
    : needs_view(mpp::needs_view(policy)),
      needs_tasks(mpp::needs_tasks(policy)),
      governs_launches(std::ranges::any_of(
          entries_of(policy), [](const Entry* entry) { return mpp::governs_launches(*entry); })) {
  for (const Rule& rule : policy.rules) {
    if (!rule.dedicated.empty()) {
      dedicating.push_back(&rule);
      dedicated.add(rule.dedicated);
    }
    if (rule.audit && (!rule.dedicated.empty() || rule.offers.whole_agent)) audited.push_back(&rule);
  }
}

IdleCluster::IdleCluster(std::shared_ptr<const Policy> policy, const ClusterView& view)
    : policy_(std::move(policy)),
      summary_(*policy_),
      pools_(*this, {}),
      context_{*policy_, summary_, view, pools_} {
  pools_.define(policy_->pools);
}

}  // namespace mpp
