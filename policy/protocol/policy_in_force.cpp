#include "policy/protocol/policy_in_force.h"

#include <utility>

namespace mpp {

void PolicyInForce::set(std::shared_ptr<const Policy> policy, const AgentClaims& agent_claims) {
  idle_ = std::make_unique<IdleCluster>(std::move(policy), ledgers_.view);
  const ClusterContext& idle = idle_->cluster_context();
  live_ = std::make_unique<ClusterContext>(ClusterContext{idle.policy, idle.summary, ledgers_.view,
                                                          ledgers_.pools, &ledgers_.usage, &first_picks_,
                                                          &agent_claims});
}

void PolicyInForce::begin_revision(Time now) {
  ++revision_;
  // At the start, terms are made before the time is known, and so again at the first tick.
  next_edge_ = now == Time() ? now : next_edge(*policy(), now);
  pushdowns_.clear();
}

bool PolicyInForce::follow_cluster(Time now) {
  const auto changed_to = [](auto& seen, const auto& current) {
    return std::exchange(seen, current) != current;
  };
  const ClusterView& view = ledgers_.view;
  std::set<std::string> repeated;
  for (const auto& [name, agents] : view.agent_list().repeated_attributes()) repeated.insert(name);
  bool changed = changed_to(view_known_, view.known());
  changed = changed_to(repeated_attributes_, repeated) || changed;
  changed = first_picks_.update(*live_, now) || changed;
  if (changed) pushdowns_.clear();
  return changed_to(snapshot_, view.snapshot_time()) || changed;
}

}  // namespace mpp
