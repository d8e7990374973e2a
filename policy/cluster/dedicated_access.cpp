#include "policy/cluster/dedicated_access.h"

#include <algorithm>

#include "policy/mesos/roles.h"

namespace mpp {
namespace {

// `target` is the right side of a role map, such as `spark` or `team/{user}`.
RoleAccess access_by_target(const std::string& target, const std::string& role) {
  const std::string start = target.substr(0, target.find('{'));
  if (start.empty() && !target.empty()) return RoleAccess::kPossible;
  const bool reaches = start == target ? target == role || is_ancestor(role, target)
                                       : role.starts_with(start) || start.starts_with(role + '/');
  return reaches ? RoleAccess::kOpen : RoleAccess::kNone;
}

// A match on `rule` covers the role if it fits each rule that names the role.
bool covers_role(const Match& match, std::span<const Rule> rules, const std::string& role) {
  const auto fits = [&](const std::string* rule) {
    return matches(match, {mesos::FrameworkInfo::default_instance(), Peer::default_instance(), &role,
                           rule}) == Matched::kYes;
  };
  if (match.rule.empty()) return fits(nullptr);
  bool named = false;
  for (const Rule& rule : rules) {
    if (rule.audit || access_by_rule(rule, role) != RoleAccess::kOpen) continue;
    if (!fits(&rule.name)) return false;
    named = true;
  }
  return named;
}

}  // namespace

RoleAccess access_by_rule(const Rule& rule, const std::string& role) {
  if (rule.reject) return RoleAccess::kNone;
  if (!rule.role.all.empty()) return access_by_target(rule.role.all, role);
  RoleAccess best = RoleAccess::kNone;
  for (const auto& [asked, target] : rule.role.by_role) best = std::max(best, access_by_target(target, role));
  if (rule.role.by_role.contains(role)) return best;

  // A role that is not mapped is the one that the framework asks for.
  if (rule.match.role.empty()) best = std::max(best, RoleAccess::kPossible);
  for (const Pattern& pattern : rule.match.role) {
    if (pattern.matches(role) || pattern.text().starts_with(role + '/')) {
      best = std::max(best, pattern.matches_everything() ? RoleAccess::kPossible : RoleAccess::kOpen);
    }
  }
  return best;
}

bool binds_role(const Guard& guard, std::span<const Rule> rules, const std::string& role, Time now) {
  const auto lifts = [&](const Exception& exception) {
    return exception.task.empty() && exception.schedule.includes(now) &&
           covers_role(exception.match, rules, role);
  };
  return !guard.audit && guard.schedule.includes(now) && covers_role(guard.match, rules, role) &&
         std::ranges::none_of(guard.except, lifts);
}

}  // namespace mpp
