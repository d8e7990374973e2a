#pragma once

// The groups of warnings that `lint` gives, one file each.

#include <set>
#include <string>
#include <vector>

#include "policy/analysis/keys.h"
#include "policy/analysis/rule_index.h"
#include "policy/analysis/warnings.h"
#include "policy/rules/policy.h"
#include "policy/text/words.h"

namespace mpp {

struct LintRun {
  const Policy& policy;
  const RuleIndex index;
  std::vector<const Rule*> governing = {};  // the enforced rules that no earlier ones shadow
  std::vector<Warning> warnings = {};

  void warn(const Place& place, std::string text) { warnings.push_back({place, std::move(text)}); }
  void warn(const Entry& entry, const std::string& text) { warn(entry.place, title_of(entry) + ' ' + text); }
  [[nodiscard]] std::string place_of(const Rule& rule) const {
    if (&rule == &policy.unmatched) return "no rule";
    return "rule " + words::quote(rule.name) + " on " + to_text(rule.place);
  }
};

// Whether the guard is enforced at all times on every framework of the rules that it names, or of all. It may
// have exceptions.
[[nodiscard]] inline bool is_unconditional(const Guard& guard) {
  return !guard.audit && !guard.schedule.temporary() && match_covers(guard.match, Match());
}

// Whether the `match.rule` of a guard takes in the frameworks of this rule. For a rule it is always true.
[[nodiscard]] inline bool applies_under(const Entry& entry, const Entry& rule) {
  return entry.match.rule.empty() || (!rule.is_guard && any_matches(entry.match.rule, rule.name));
}

// Whether a limit of the wide scope covers all that one of the narrow scope does, as `total` covers
// `per_user`.
[[nodiscard]] inline bool scope_includes(Limit::Scope wide, Limit::Scope narrow) {
  return wide == narrow || wide == Limit::Scope::kTotal ||
         (narrow == Limit::Scope::kFramework && wide != Limit::Scope::kRole);
}

// The keys with which a rule takes something away, `reject` aside.
[[nodiscard]] std::set<std::string> restrictions_of(const Rule& rule);

// Which rule a framework comes under. It fills in `governing`, so it runs first.
void lint_rule_order(LintRun& run);
void lint_roles(LintRun& run);
void lint_guards(LintRun& run, Time now);
void lint_ineffective_keys(LintRun& run);
void lint_overruled_keys(LintRun& run);
void lint_reclaim(LintRun& run);

}  // namespace mpp
