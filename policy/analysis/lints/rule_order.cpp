// Rules that never apply, that a framework can escape by renaming itself, or that are audited above a
// rejection.

#include <utility>

#include "policy/analysis/lints/lints.h"

namespace mpp {
namespace {

bool warn_of_shadow(LintRun& run, const Rule& rule) {
  std::vector<std::string> places;
  for (const Rule* earlier : run.index.shadowing(rule)) places.push_back(run.place_of(*earlier));
  if (places.empty()) return false;
  run.warn(rule, "is shadowed by " + words::join(places, " and ") +
                     ", and never applies: the first rule that matches governs");
  return true;
}

void warn_of_escape(LintRun& run, const Rule& rule) {
  std::vector<std::string> chosen;
  Match renamed = rule.match;
  if (!std::exchange(renamed.name, {}).empty()) chosen.emplace_back("renaming itself");
  if (!std::exchange(renamed.user, {}).empty()) chosen.emplace_back("naming another user");
  if (!std::exchange(renamed.labels, {}).empty()) chosen.emplace_back("changing its labels");
  if (chosen.empty()) return;
  const Rule& next = run.index.covering(renamed);
  if (&next == &rule || next.reject) return;

  const std::set<std::string> kept = restrictions_of(next);
  std::vector<std::string> lost;
  for (const std::string& key : rule.reject ? std::set<std::string>{"reject"} : restrictions_of(rule)) {
    // `role` may be a privilege, so losing it counts only if the next rule restricts nothing at all.
    if (key == "role" ? kept.empty() : !kept.contains(key)) lost.push_back(words::quote(key));
  }
  if (lost.empty()) return;
  run.warn(rule, "can be escaped: a framework sheds its " + words::join(lost) + " by " +
                     words::join(chosen, " or ") + ", and falls under " + run.place_of(next) +
                     "; match on principal, source, listener or certificate, or " +
                     (&next == &run.policy.unmatched ? "set 'unmatched: reject'" : "restrict that rule too"));
}

void warn_of_rejection_under_audit(LintRun& run, const Rule& audited) {
  const Rule& next = run.index.covering(audited.match);
  if (audited.reject || !next.reject) return;
  run.warn(audited,
           "is audited, so it is passed over, and its frameworks that no other rule takes are rejected by " +
               (&next == &run.policy.unmatched ? "'unmatched: reject'" : run.place_of(next)) +
               "; follow it with a rule that has the same 'match' and lets them in");
}

}  // namespace

std::set<std::string> restrictions_of(const Rule& rule) {
  std::set<std::string> keys;
  for (const Key& key : keys_of(rule)) {
    if (key.traits & Key::kRestricts) keys.insert(key.name.starts_with("tasks.") ? "tasks" : key.name);
  }
  return keys;
}

void lint_rule_order(LintRun& run) {
  for (const Rule& rule : run.policy.rules) {
    if (warn_of_shadow(run, rule)) continue;
    if (rule.audit) {
      warn_of_rejection_under_audit(run, rule);
    } else {
      warn_of_escape(run, rule);
      run.governing.push_back(&rule);
    }
  }
}

}  // namespace mpp
