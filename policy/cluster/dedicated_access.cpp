#include "policy/cluster/dedicated_access.h"

#include <algorithm>
#include <optional>
#include <string>

#include "policy/mesos/roles.h"

namespace mpp {
namespace {

using RoleAccess = DedicatedAccess::Access;

// For a target such as `team/{user}`, whose `start` is `team/`: whether it can give `role` or one below it.
RoleAccess access_by_start(std::string_view start, std::string_view role) {
  if (start.empty()) return RoleAccess::kPossible;
  const bool reaches = role.starts_with(start) || start.starts_with(std::string(role) + '/');
  return reaches ? RoleAccess::kOpen : RoleAccess::kNone;
}

RoleAccess access_by_target(const std::string& target, const std::string& role) {
  const std::size_t placeholder = target.find('{');
  if (placeholder != std::string::npos)
    return access_by_start(std::string_view(target).substr(0, placeholder), role);
  return target == role || is_ancestor(role, target) ? RoleAccess::kOpen : RoleAccess::kNone;
}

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

bool binds_role(const Guard& guard, std::span<const Rule> rules, const std::string& role, Time now) {
  const auto lifts = [&](const Exception& exception) {
    return exception.task.empty() && exception.schedule.includes(now) &&
           covers_role(exception.match, rules, role);
  };
  return !guard.audit && guard.schedule.includes(now) && covers_role(guard.match, rules, role) &&
         std::ranges::none_of(guard.except, lifts);
}

DedicatedAccess::DedicatedAccess(std::span<const Rule> rules, std::string_view role) {
  for (const Rule& rule : rules) {
    if (!rule.audit && !rule.dedicated.empty())
      dedicating_.emplace_back(&rule, access_by_rule(rule, std::string(role)));
  }
}

DedicatedAccess::Access DedicatedAccess::to(const AgentFacts& agent) const {
  std::optional<Access> best;
  for (const auto& [rule, access] : dedicating_) {
    if (!first_failure(rule->dedicated, agent)) best = std::max(best.value_or(access), access);
  }
  return best.value_or(Access::kOpen);
}

}  // namespace mpp
