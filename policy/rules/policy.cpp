#include "policy/rules/policy.h"

#include <algorithm>

namespace mpp {

RuleChoice choose_rule(const Policy& policy, const Applicant& applicant) {
  RuleChoice choice{.rule = &policy.unmatched};
  for (const Rule& rule : policy.rules) {
    const Matched matched = matches(rule.match, applicant);
    if (matched == Matched::kNo) continue;
    if (rule.audit) {
      choice.audited.push_back(&rule);
      continue;
    }
    choice.rule = &rule;
    choice.undecidable = matched == Matched::kInDoubt;
    break;
  }
  return choice;
}

Amounts Limit::most_of(const Amounts& capacity) const {
  constexpr Milli kWhole = 100'000;
  Amounts all = most;
  for (const auto& [name, part] : percent) {
    const Milli total = amount_in(capacity, name);
    all[name] = total / kWhole * part + total % kWhole * part / kWhole;
  }
  return all;
}

std::string Limit::text() const {
  std::string all = amounts_text(most);
  for (const auto& [name, part] : percent)
    all += (all.empty() ? "" : ", ") + name + ' ' + milli_text(part) + '%';
  return all;
}

std::vector<const Entry*> entries_of(const Policy& policy) {
  std::vector<const Entry*> entries;
  for (const Rule& rule : policy.rules) entries.push_back(&rule);
  for (const Guard& guard : policy.guards) entries.push_back(&guard);
  return entries;
}

bool needs_view(const Policy& policy) {
  const auto entry_needs_view = [](const Entry* entry) {
    return entry->offers.totals || entry->offers.whole_agent || entry->offers.first_pick ||
           !entry->limits.empty() || entry->tasks.max_run_time ||
           mentions(entry->constraints, Condition::Subject::kTotal);
  };
  const auto dedicates_by_total = [](const Rule& rule) {
    return mentions(rule.dedicated, Condition::Subject::kTotal);
  };
  return !policy.pools.empty() || !policy.quotas.empty() || !policy.reservations.empty() ||
         std::ranges::any_of(entries_of(policy), entry_needs_view) ||
         std::ranges::any_of(policy.rules, dedicates_by_total);
}

bool needs_tasks(const Policy& policy) {
  const auto counts_tasks = [](const Entry* entry) {
    return entry->offers.whole_agent || !entry->limits.empty();
  };
  const auto evicts = [](const ReservationRule& entry) { return entry.evict_after.has_value(); };
  return !policy.pools.empty() || std::ranges::any_of(entries_of(policy), counts_tasks) ||
         std::ranges::any_of(policy.reservations, evicts) ||
         std::ranges::any_of(policy.quotas, [](const Quota& quota) { return !quota.limit.empty(); });
}

Time next_edge(const Policy& policy, Time now) {
  Time edge = Time::max();
  for (const Guard& guard : policy.guards) {
    edge = std::min(edge, guard.schedule.next_edge(now));
    for (const Exception& exception : guard.except) edge = std::min(edge, exception.schedule.next_edge(now));
  }
  return edge;
}

}  // namespace mpp
