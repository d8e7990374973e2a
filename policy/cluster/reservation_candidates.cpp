#include "policy/cluster/reservation_candidates.h"

#include <algorithm>

#include "policy/cluster/upkeep_status.h"
#include "policy/text/words.h"

namespace mpp {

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
