#include "policy/cluster/charges.h"

#include <algorithm>

#include "policy/text/words.h"

namespace mpp {

const Amounts& Bound::most() const {
  static const Amounts none;
  return limit ? limit->most : quota ? quota->limit : none;
}

Amounts Bound::room(const Amounts& used, std::string_view role, const PoolLedger& pools) const {
  if (pool) return {{pool->pool, pools.spare(pool->pool, role)}};
  Amounts left = most();
  for (auto& [name, amount] : left) amount -= amount_in(used, name);
  return left;
}

bool Bound::allows_an_offer(const Amounts& room) const {
  if (pool) return amount_in(room, pool->pool) >= pool->per_task;
  return std::ranges::none_of(room, [](const auto& left) {
    return left.second <= 0 && (left.first == "cpus" || left.first == "mem");
  });
}

std::string Bound::text() const {
  if (pool) return "pool " + words::quote(pool->pool);
  const std::string what =
      quota ? "the quota limit of role " + words::quote(quota->role)
            : "the limit " + std::string(name_of(limit->scope)) + " of " + words::quote(entry->name);
  return what + " (" + to_text(quota ? quota->place : limit->place) + ')';
}

bool Charges::limited() const { return std::ranges::any_of(bounds, &Bound::binds); }

std::string_view name_of(Limit::Scope scope) {
  constexpr std::string_view kScopeKeys[] = {"per_framework", "per_principal", "per_user", "per_role",
                                             "total"};
  return kScopeKeys[static_cast<std::size_t>(scope)];
}

}  // namespace mpp
