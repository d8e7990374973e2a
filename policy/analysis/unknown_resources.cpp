#include <algorithm>

#include "policy/analysis/warnings.h"
#include "policy/cluster/charges.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {

std::vector<std::string> known_resources(const Policy& policy, const Amounts& totals) {
  std::vector<std::string> known;
  for (const auto& [name, amount] : totals) {
    if (amount > 0) known.push_back(name);
  }
  for (const Pool& pool : policy.pools) known.push_back(pool.name);
  std::ranges::sort(known);
  return known;
}

std::vector<Warning> unknown_resources(const Policy& policy, const Amounts& totals, std::size_t most) {
  const std::vector<std::string> known = known_resources(policy, totals);
  std::vector<Warning> warnings;
  const auto check = [&](const Place& place, const char* key, const std::string& owner,
                         const std::string& name) {
    if (warnings.size() >= most || std::ranges::binary_search(known, name)) return;
    warnings.push_back({place, key + words::quote(owner) + ": no agent has the resource " +
                                   words::quote(name) + did_you_mean(name, known)});
  };
  for (const Entry* entry : entries_of(policy)) {
    for (const std::string& name : entry->offers.resources) check(entry->place, "rule ", entry->name, name);
    for (const auto& [name, amount] : entry->tasks.max) {
      if (amount > 0) check(entry->place, "tasks.max of ", entry->name, name);
    }
    for (const Limit& limit : entry->limits) {
      for (const auto& [name, amount] : limit.most_of({})) {
        if (name != kTaskCount && (amount > 0 || limit.percent.contains(name)))
          check(limit.place, "a limit of ", entry->name, name);
      }
    }
  }
  for (const Quota& quota : policy.quotas) {
    Amounts named = quota.guarantee;
    named.insert(quota.limit.begin(), quota.limit.end());
    for (const auto& [name, amount] : named) check(quota.place, "the quota of ", quota.role, name);
  }
  for (const ReservationRule& reservation : policy.reservations) {
    for (const auto& [name, amount] : reservation.each)
      check(reservation.place, "reservation ", reservation.name, name);
  }
  return warnings;
}

}  // namespace mpp
