// Warns of `limits.reclaim` among names that a framework can invent, such as users, to have others' tasks
// ended.

#include <algorithm>

#include "policy/analysis/lints/lints.h"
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
    return !rule.reject && !rule.audit && chooses_its_role(rule) && applies_under(guard, rule);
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

// Warns of each `reclaim` for whose entry and `among` the test holds.
void warn_of_made_up_names(const Policy& policy, const auto& test, const char* remedy,
                           std::vector<Warning>& warnings) {
  for (const Entry* entry : entries_of(policy)) {
    for (const Limit& limit : entry->limits) {
      if (!limit.reclaim || !test(limit.reclaim->among, *entry, policy)) continue;
      const std::string noun(among_text(limit.reclaim->among));
      warnings.push_back({limit.reclaim->place, title_of(*entry) + " has 'reclaim' among each " + noun +
                                                    ", and anybody can invent a new " + noun +
                                                    " to have others' tasks ended; " + remedy});
    }
  }
}

}  // namespace

std::vector<Warning> lint_unauthenticated(const Policy& policy) {
  const auto takes_any_principal = [](Limit::Scope among, const Entry& entry, const Policy& /*policy*/) {
    return among == Limit::Scope::kPrincipal && !lists_names(entry.match.principal);
  };
  std::vector<Warning> warnings;
  warn_of_made_up_names(
      policy, takes_any_principal,
      "give the proxy a 'credentials_file', or start the master with --authenticate_http_frameworks",
      warnings);
  return warnings;
}

void lint_reclaim(LintRun& run) {
  warn_of_made_up_names(run.policy, can_be_made_up, "write 'among: principal', and authenticate frameworks",
                        run.warnings);
}

}  // namespace mpp
