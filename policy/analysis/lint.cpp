#include <set>
#include <utility>

#include "policy/analysis/lints/lints.h"
#include "policy/analysis/warnings.h"

namespace mpp {
namespace {

void lint_constraints(LintRun& run) {
  std::set<std::vector<std::pair<int, int>>> seen;  // a list that an alias repeats is looked at once
  const auto check = [&](const std::vector<Constraint>& constraints, const std::vector<Constraint>& more) {
    std::vector<std::pair<int, int>> places;
    for (const auto* list : {&constraints, &more}) {
      for (const Constraint& constraint : *list)
        places.emplace_back(constraint.place.line, constraint.place.column);
    }
    if (!seen.insert(std::move(places)).second) return;
    std::vector<Constraint> all = constraints;
    all.insert(all.end(), more.begin(), more.end());
    for (Warning& warning : find_contradictions(all)) run.warnings.push_back(std::move(warning));
  };
  // Agents dedicated to a rule that its own constraints refuse stand idle.
  for (const Rule& rule : run.policy.rules) check(rule.constraints, rule.dedicated);
  for (const Guard& guard : run.policy.guards) check(guard.constraints, {});
  for (const ReservationRule& reservation : run.policy.reservations) check(reservation.constraints, {});
}

}  // namespace

std::vector<Warning> lint(const Policy& policy, Time now) {
  LintRun run{policy, RuleIndex(policy)};
  lint_rule_order(run);
  lint_roles(run);
  lint_guards(run, now);
  lint_ineffective_keys(run);
  lint_overruled_keys(run);
  lint_reclaim(run);
  lint_constraints(run);
  return std::move(run.warnings);
}

}  // namespace mpp
