// Who can get into a role at the master, and keys that need such a role but name one that a rule replaces.

#include "policy/mesos/roles.h"

#include <algorithm>
#include <map>
#include <set>

#include "policy/analysis/lints/lints.h"

namespace mpp {
namespace {

bool role_fits(const Match& match, const std::string& role) {
  return match.role.empty() || any_matches(match.role, role);
}

bool keeps_role(const Rule& rule, const std::string& role) {
  return !rule.reject && (rule.role.all.empty() || rule.role.all == "{role}") &&
         !rule.role.by_role.contains(role);
}

std::set<std::string> targets_of(const Rule& rule) {
  std::set<std::string> targets = {rule.role.all};
  for (const auto& [asked, target] : rule.role.by_role) targets.insert(target);
  for (const char* none : {"", "*", "{role}"}) targets.erase(none);
  return rule.reject ? std::set<std::string>() : targets;
}

// Target by asked role, for the asked roles that the rule names.
std::map<std::string, std::string, std::less<>> named_mappings(const Rule& rule) {
  auto mappings = rule.role.by_role;
  for (const Pattern& pattern : rule.match.role) {
    if (!rule.role.all.empty() && pattern.is_one_name()) mappings[pattern.text()] = rule.role.all;
  }
  if (rule.reject) mappings.clear();
  return mappings;
}

class RoleLinter {
 public:
  explicit RoleLinter(LintRun& run) : run_(run) {
    for (const Rule* rule : run.governing) {
      for (const std::string& target : targets_of(*rule)) handed_out_.emplace(target, rule);
    }
  }

  void run() {
    for (const Rule* rule : run_.governing) {
      warn_of_open_targets(*rule);
      warn_of_unmapped_roles(*rule);
      warn_of_joined_roles(*rule);
      warn_of_unused_role_keys(*rule);
    }
    for (const Quota& quota : run_.policy.quotas) warn_if_mapped_away(quota.role, quota.place, "a quota");
    for (const ReservationRule& reservation : run_.policy.reservations)
      warn_if_mapped_away(reservation.role, reservation.place, "a reservation");
    for (const Pool& pool : run_.policy.pools) {
      for (const auto& [role, share] : pool.reserved)
        warn_if_mapped_away(role, pool.place, "a pool's 'reserved'");
    }
    for (const Guard& guard : run_.policy.guards) {
      for (const Pattern& role : guard.match.role)
        warn_if_mapped_away(role.text(), guard.place, "a guard's 'match'", false);
      for (const Exception& exception : guard.except) {
        for (const Pattern& role : exception.match.role)
          warn_if_mapped_away(role.text(), exception.place, "an exception", false);
      }
    }
  }

 private:
  const Rule& governing(Match match, const std::string& role) const {
    match.role = {Pattern::literal(role)};
    return run_.index.covering(match);
  }

  void warn_of_open_targets(const Rule& rule) {
    for (const std::string& target : targets_of(rule)) {
      const Rule& of_any_framework = governing({}, sample_role(target));
      if (&of_any_framework == &rule || !keeps_role(of_any_framework, sample_role(target))) continue;
      run_.warn(rule,
                "hands out role " + words::quote(target) + ", which any framework may ask for directly (" +
                    run_.place_of(of_any_framework) +
                    " then governs it); unless the master's ACLs forbid that, follow it with a rule that "
                    "matches the role and rejects");
    }
  }

  // A role map such as {dev: test} looks like a list of all allowed roles, but any other role passes
  // unchanged.
  void warn_of_unmapped_roles(const Rule& rule) {
    constexpr std::size_t kMostTried = 64;  // keeps the work linear in the number of rules
    if (rule.role.by_role.empty()) return;
    const std::set<std::string> own = targets_of(rule);
    std::size_t tried = 0;
    for (const auto& [target, other] : handed_out_) {
      if (++tried > kMostTried + own.size()) return;
      const std::string role = sample_role(target);
      if (own.contains(target) || !role_fits(rule.match, role) || !keeps_role(rule, role)) continue;
      if (&governing(rule.match, role) != &rule || &governing({}, role) == &rule) continue;
      return run_.warn(
          rule, "leaves the roles that its map does not name as they are, so its frameworks may ask for " +
                    words::quote(target) + ", which " + run_.place_of(*other) +
                    " hands out; list the roles that they may ask for under 'match.role'");
    }
  }

  void warn_of_joined_roles(const Rule& rule) {
    for (const auto& [asked, target] : named_mappings(rule)) {
      if (asked != target) mapped_away_.emplace(asked, std::pair(target, &rule));
      if (target == kDefaultRole || target.find("{role}") != std::string::npos) continue;
      const auto& [first_asked, first_rule] = first_asked_.try_emplace(target, asked, &rule).first->second;
      if (first_asked == asked) continue;
      run_.warn(
          rule,
          "maps " + words::quote(asked) + " onto " + words::quote(target) + ", as " +
              (first_rule == &rule ? "it" : run_.place_of(*first_rule)) + " does " +
              words::quote(first_asked) +
              ": the two then share one role's reservations, volumes and quota; to keep them apart, write " +
              words::quote(target + "/{role}"));
    }
  }

  void warn_of_unused_role_keys(const Rule& rule) {
    for (const auto& [asked, target] : rule.role.by_role) {
      if (!role_fits(rule.match, asked))
        run_.warn(rule, "maps " + words::quote(asked) +
                            " to no effect, as its 'match.role' does not take that role");
    }
    const std::string& role = rule.role.all;
    if (role.empty() || role.find('{') != std::string::npos) return;
    for (const std::string& revealed : rule.reveal) {
      if (revealed == role || is_ancestor(revealed, role)) continue;
      run_.warn(rule, "reveals " + words::quote(revealed) + " to no effect, as it is no ancestor of " +
                          words::quote(role));
    }
  }

  void warn_if_mapped_away(const std::string& role, const Place& place, const std::string& subject,
                           bool covers_roles_below = true) {
    const auto mapping = mapped_away_.find(role);
    if (mapping == mapped_away_.end() || role == kDefaultRole || handed_out_.contains(role)) return;
    const auto below = handed_out_.lower_bound(role + '/');
    if (covers_roles_below && below != handed_out_.end() && below->first.starts_with(role + '/')) return;
    const auto& [target, rule] = mapping->second;
    run_.warn(place, subject + " takes the real role, and " + run_.place_of(*rule) + " maps " +
                         words::quote(role) + " onto " + words::quote(target) +
                         "; name that one if it is meant");
  }

  using RoleAndRule = std::pair<std::string, const Rule*>;

  LintRun& run_;
  std::map<std::string, const Rule*> handed_out_;   // by target, the first rule that has it
  std::map<std::string, RoleAndRule> first_asked_;  // by target, the first asked role
  std::map<std::string, RoleAndRule> mapped_away_;  // by asked role, the first target
};

}  // namespace

void lint_roles(LintRun& run) { RoleLinter(run).run(); }

}  // namespace mpp
