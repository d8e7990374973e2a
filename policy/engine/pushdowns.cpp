#include "policy/engine/pushdowns.h"

#include "policy/cluster/pushdown.h"
#include "policy/engine/offers/first_pick.h"

namespace mpp {

RolePushdown Pushdowns::work_out(const RoleTerms& role, const ClusterContext& cluster) {
  RolePushdown pushdown;
  ConstraintGroups groups;
  for (const EntryInForce& in_force : role.entries) {
    groups = both(std::move(groups), push_down(in_force.entry->constraints, cluster.view));
    raise_amounts(pushdown.least, least_offer(in_force.entry->constraints));
  }
  ConstraintGroups unclaimed;
  for (const Rule* other : cluster.summary.dedicating) {
    if (other->audit || other->name == role.rule->name) continue;
    const auto [left, fresh] = unclaimed_by_.try_emplace(other);
    if (fresh) left->second = push_down_negation(other->dedicated, cluster.view);
    unclaimed = both(std::move(unclaimed), left->second);
  }
  if (!role.rule->dedicated.empty())
    unclaimed = either(unclaimed, push_down(role.rule->dedicated, cluster.view));
  groups = both(std::move(groups), unclaimed);
  groups = both(std::move(groups), push_down_exclusion(cluster.first_picks->kept_hosts(*role.rule)));
  pushdown.groups = groups.SerializeAsString();
  return pushdown;
}

Pushdown Pushdowns::of(const Terms& terms, const ClusterContext& cluster) {
  Pushdown all;
  for (const auto& [real, joined] : terms.by_real) {
    const RoleTerms& role = *terms.for_real(real);
    if (!role.admitted()) continue;
    std::vector<const Entry*> entries;
    for (const EntryInForce& in_force : role.entries) entries.push_back(in_force.entry);
    const auto [known, fresh] = known_.try_emplace(std::move(entries));
    if (fresh) known->second = work_out(role, cluster);
    if (known->second != RolePushdown()) all[real] = known->second;
  }
  return all;
}

}  // namespace mpp
