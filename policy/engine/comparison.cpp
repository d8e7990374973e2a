#include "policy/engine/comparison.h"

#include <algorithm>
#include <tuple>

#include "policy/text/by_name.h"

namespace mpp {
namespace {

bool pool_has_grown(const std::string& name, const Policy& before, const Policy& after) {
  const auto was = std::ranges::find(before.pools, name, &Pool::name);
  const auto is = std::ranges::find(after.pools, name, &Pool::name);
  return was != before.pools.end() && is != after.pools.end() &&
         (is->capacity.amount > was->capacity.amount || is->capacity.items != was->capacity.items);
}

std::vector<Amounts> limits_of(const RoleTerms& role) {
  std::vector<Amounts> limits{role.largest_offer};
  for (const Bound& bound : role.bounds) {
    if (bound.binds) limits.push_back(bound.most({}));
    if (bound.binds && bound.limit) limits.push_back(bound.limit->percent);
  }
  return limits;
}

}  // namespace

bool same_view(const Lens& left, const Lens& right) {
  Lens other = right;
  other.borrows = left.borrows;
  return left == other;
}

bool same_additions(const RoleTerms& before, const RoleTerms& after) {
  const auto same_use = [](const PoolUse& a, const PoolUse& b) {
    return a.pool == b.pool && a.per_task == b.per_task;
  };
  const Rule& was = *before.rule;
  const Rule& is = *after.rule;
  return was.offers.totals == is.offers.totals && was.offers.first_pick == is.offers.first_pick &&
         std::ranges::equal(before.pools, after.pools, same_use);
}

bool same_entries(const Terms& before, const Terms& after) {
  return before.policy == after.policy && std::ranges::all_of(after.roles, [&](const auto& entry) {
           const RoleTerms* was = find_in(before.roles, entry.first);
           return !was || was->entries == entry.second.entries;
         });
}

bool same_effect(const Terms& before, const Terms& after) {
  const auto same_role = [](const auto& was, const auto& is) {
    const auto& [old_lens, lens] = std::tie(was.second.lens, is.second.lens);
    return was.first == is.first && was.second.refusal == is.second.refusal &&
           (old_lens && lens ? *old_lens == *lens : old_lens == lens);
  };
  return same_entries(before, after) && std::ranges::equal(before.roles, after.roles, same_role);
}

bool may_show_more(const Terms& before, const Terms& after) {
  return std::ranges::any_of(after.roles, [&](const auto& entry) {
    const RoleTerms& is = entry.second;
    const RoleTerms* was = find_in(before.roles, entry.first);
    if (!was || !was->lens || !is.admitted()) return false;
    const auto has_grown = [&](const PoolUse& use) {
      return pool_has_grown(use.pool, *before.policy, *after.policy);
    };
    return !was->admitted() || !same_view(*was->lens, *is.lens) || !same_additions(*was, is) ||
           limits_of(*was) != limits_of(is) || std::ranges::any_of(is.pools, has_grown);
  });
}

bool has_first_pick(const Terms& terms) {
  return std::ranges::any_of(terms.roles,
                             [](const auto& entry) { return entry.second.rule->offers.first_pick; });
}

}  // namespace mpp
