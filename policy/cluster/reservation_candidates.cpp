#include "policy/cluster/reservation_candidates.h"

#include <algorithm>
#include <optional>
#include <span>

#include "policy/cluster/upkeep_status.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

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

// Whether the guard is enforced now, and holds for the frameworks of this real role whoever runs them. Its
// exceptions count only where they lift it for the whole role too.
bool binds_role(const Guard& guard, std::span<const Rule> rules, const std::string& role, Time now) {
  const auto lifts = [&](const Exception& exception) {
    return exception.task.empty() && exception.schedule.includes(now) &&
           covers_role(exception.match, rules, role);
  };
  return !guard.audit && guard.schedule.includes(now) && covers_role(guard.match, rules, role) &&
         std::ranges::none_of(guard.except, lifts);
}

}  // namespace

ReservationCandidates::ReservationCandidates(const ReservationRule& entry, const Policy& policy, Time now)
    : entry_(entry) {
  for (const Rule& rule : policy.rules) {
    if (!rule.audit && !rule.dedicated.empty())
      dedicating_.emplace_back(&rule, access_by_rule(rule, entry.role));
  }
  for (const Guard& guard : policy.guards) {
    if (!guard.constraints.empty() && binds_role(guard, policy.rules, entry.role, now))
      guards_.push_back(&guard);
  }
}

void ReservationCandidates::consider(AgentStock& stock, const AgentFacts& facts) {
  const auto keeps_away = [&](const Guard* guard) {
    return first_failure(guard->constraints, facts) != nullptr;
  };
  if (const Constraint* failed = first_failure(entry_.constraints, facts)) {
    ++failures_[failed];
  } else if (stock.out_of_service) {
    ++out_of_service_;
  } else if (const auto guard = std::ranges::find_if(guards_, keeps_away); guard != guards_.end()) {
    ++guarded_[*guard];
  } else {
    std::optional<RoleAccess> best;  // through the rules to which the agent is dedicated
    for (const auto& [rule, access] : dedicating_) {
      if (!first_failure(rule->dedicated, facts)) best = std::max(best.value_or(access), access);
    }
    if (!best || best == RoleAccess::kOpen) return open_.push_back(&stock);
    ++dedicated_;
    if (best == RoleAccess::kPossible) possible_.push_back(&stock);
  }
}

std::string ReservationCandidates::shortage() const {
  std::size_t meeting = usable().size();
  std::string less;
  const auto leave_out = [&](std::size_t agents, const std::string& why) {
    meeting += agents;
    if (agents > 0) less += ", less " + std::to_string(agents) + ' ' + why;
  };
  leave_out(out_of_service_, "drained or deactivated");
  for (const auto& [guard, agents] : guarded_)
    leave_out(agents, "that guard " + words::quote(guard->name) + " keeps from its role");
  leave_out(dedicated_ - (takes_dedicated() ? possible_.size() : 0),
            "dedicated to rules that do not name its role");
  if (meeting == 0 && failures_.empty()) return "the master has no agents";
  if (meeting == 0)
    return "no agent meets its constraints; the last fail `" + failures_.rbegin()->first->text + "`";

  const std::string among =
      "of the agents that meet its constraints (" + std::to_string(meeting) + less + "), ";
  if (entry_.each.empty())
    return among + "no further one is active, idle and free of other roles' reservations";
  return among + "no active one has another " + flag_text(entry_.each) + " unreserved and unused";
}

}  // namespace mpp
