// Warns of `limits.reclaim` among names that a framework can invent, such as users, to have others' tasks
// ended.

#include <algorithm>

#include "policy/analysis/lints/lints.h"
#include "policy/analysis/warnings.h"
#include "policy/ending/equal_shares.h"

namespace mpp {
namespace {

// Whether the patterns allow only the names that they list.
bool lists_names(const Patterns& patterns) {
  return !patterns.empty() && std::ranges::all_of(patterns, &Pattern::is_one_name);
}

bool chooses_its_role(const Rule& rule) {
  const std::string& target = rule.role.all;
  if (target.find("{user}") != std::string::npos) return !lists_names(rule.match.user);
  return (target.empty() || target.find("{role}") != std::string::npos) && !lists_names(rule.match.role);
}

bool chooses_its_role(const Guard& guard, const Policy& policy) {
  const auto leaves_it_open = [&](const Rule& rule) {
    return !rule.reject && !rule.audit && chooses_its_role(rule) &&
           (guard.match.rule.empty() || any_matches(guard.match.rule, rule.name));
  };
  return !lists_names(guard.match.role) &&
         (leaves_it_open(policy.unmatched) || std::ranges::any_of(policy.rules, leaves_it_open));
}

// The master or the proxy can authenticate a principal, and nothing else.
bool can_be_made_up(Limit::Scope among, const Entry& entry, const Policy& policy) {
  if (entry.match.principal.size() == 1 && lists_names(entry.match.principal))
    return false;  // only one principal
  if (among == Limit::Scope::kUser) return !lists_names(entry.match.user);
  if (among != Limit::Scope::kRole) return among == Limit::Scope::kFramework;
  return entry.is_guard ? chooses_its_role(static_cast<const Guard&>(entry), policy)
                        : chooses_its_role(static_cast<const Rule&>(entry));
}

Warning made_up_name_warning(const Entry& entry, const Limit::Reclaim& reclaim, const std::string& remedy) {
  const std::string noun(among_text(reclaim.among));
  return {reclaim.place, std::string(kind_of(entry)) + ' ' + words::quote(entry.name) +
                             " has 'reclaim' among each " + noun + ", and anybody can invent a new " + noun +
                             " to have others' tasks ended; " + remedy};
}

}  // namespace

std::vector<Warning> lint_unauthenticated(const Policy& policy) {
  std::vector<Warning> warnings;
  for (const Entry* entry : entries_of(policy)) {
    for (const Limit& limit : entry->limits) {
      if (!limit.reclaim || limit.reclaim->among != Limit::Scope::kPrincipal ||
          lists_names(entry->match.principal))
        continue;
      warnings.push_back(made_up_name_warning(
          *entry, *limit.reclaim,
          "give the proxy a 'credentials_file', or start the master with --authenticate_http_frameworks"));
    }
  }
  return warnings;
}

void lint_reclaim(LintRun& run) {
  for (const Entry* entry : entries_of(run.policy)) {
    for (const Limit& limit : entry->limits) {
      if (!limit.reclaim || !can_be_made_up(limit.reclaim->among, *entry, run.policy)) continue;
      run.warnings.push_back(made_up_name_warning(*entry, *limit.reclaim,
                                                  "write 'among: principal', and authenticate frameworks"));
    }
  }
}

}  // namespace mpp
