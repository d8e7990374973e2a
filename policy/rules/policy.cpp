#include "policy/rules/policy.h"

#include <algorithm>

namespace mpp {

RuleChoice choose_rule(const Policy& policy, const Applicant& applicant) {
  for (const Rule& rule : policy.rules) {
    const Matched matched = matches(rule.match, applicant);
    if (matched != Matched::kNo) return {.rule = &rule, .undecidable = matched == Matched::kInDoubt};
  }
  return {.rule = &policy.unmatched};
}

bool needs_view(const Policy& policy) {
  const auto rule_needs_view = [](const Rule& rule) {
    return rule.offers.totals || rule.offers.whole_agent || rule.offers.first_pick ||
           mentions(rule.constraints, Condition::Subject::kTotal) ||
           mentions(rule.dedicated, Condition::Subject::kTotal);
  };
  return !policy.pools.empty() || !policy.quotas.empty() || !policy.reservations.empty() ||
         std::any_of(policy.rules.begin(), policy.rules.end(), rule_needs_view);
}

}  // namespace mpp
