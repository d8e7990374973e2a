#include "policy/cluster/charges.h"

#include <algorithm>

#include "policy/text/words.h"

namespace mpp {

Amounts Bound::most(const Amounts& capacity) const {
  return limit ? limit->most_of(capacity) : quota ? quota->limit : Amounts();
}

std::string Bound::text() const {
  if (pool) return "pool " + words::quote(pool->pool);
  const std::string what =
      quota ? "the quota limit of role " + words::quote(quota->role)
            : "the limit " + std::string(name_of(limit->scope)) + " of " + words::quote(entry->name);
  return what + " (" + to_text(quota ? quota->place : limit->place) + ')';
}

bool Charges::limited() const { return std::ranges::any_of(bounds, &Bound::binds); }

Amounts per_task_amounts(const std::vector<Bound>& bounds) {
  Amounts each;
  for (const Bound& bound : bounds) {
    if (bound.pool) each[bound.pool->pool] = bound.pool->per_task;
    if (bound.limit && bound.limit->most.contains(kTaskCount)) each[kTaskCount] = 1000;
  }
  return each;
}

bool allows_an_offer(const Amounts& room, const Amounts& per_task) {
  return std::ranges::none_of(room, [&](const auto& left) {
    const Milli least = left.first == "cpus" || left.first == "mem" ? 1 : amount_in(per_task, left.first);
    return least > 0 && left.second < least;
  });
}

double fullness(const Amounts& used, const Amounts& most) {
  double fullest = 0;
  for (const auto& [name, amount] : most) {
    const Milli taken = amount_in(used, name);
    fullest = std::max(fullest, amount > 0 ? from_milli(taken) / from_milli(amount) : taken > 0 ? 1 : 0);
  }
  return fullest;
}

std::string_view name_of(Limit::Scope scope) {
  constexpr std::string_view kScopeKeys[] = {"per_framework", "per_principal", "per_user", "per_role",
                                             "total"};
  return kScopeKeys[static_cast<std::size_t>(scope)];
}

}  // namespace mpp
