#include "policy/cluster/reservation_candidates.h"

#include <algorithm>

#include "policy/cluster/dedicated_access.h"
#include "policy/text/words.h"

namespace mpp {

ReservationCandidates::ReservationCandidates(std::vector<AgentStock>& stocks, const ReservationRule& entry,
                                             const Policy& policy, Time now) {
  const DedicatedAccess dedication(policy.rules, entry.role);
  std::vector<const Guard*> guards;
  for (const Guard& guard : policy.guards) {
    if (!guard.constraints.empty() && binds_role(guard, policy.rules, entry.role, now))
      guards.push_back(&guard);
  }
  std::vector<AgentStock*> possible;
  for (AgentStock& stock : stocks) {
    const AgentFacts facts = facts_of(stock.message->agent_info(), &stock.totals);
    const auto keeps_away = [&](const Guard* guard) {
      return first_failure(guard->constraints, facts) != nullptr;
    };
    if (const Constraint* failed = first_failure(entry.constraints, facts)) {
      ++failures[failed];
    } else if (stock.out_of_service()) {
      ++out_of_service;
    } else if (const auto guard = std::ranges::find_if(guards, keeps_away); guard != guards.end()) {
      ++guarded[*guard];
    } else if (const auto access = dedication.to(facts); access == DedicatedAccess::Access::kOpen) {
      usable.push_back(&stock);
    } else {
      ++dedicated;
      if (access == DedicatedAccess::Access::kPossible) possible.push_back(&stock);
    }
  }
  // Constraints that pick none but dedicated agents show that the rule's frameworks do ask for this role.
  if (usable.empty() && !entry.constraints.empty()) {
    dedicated -= possible.size();
    usable = std::move(possible);
  }
}

std::string ReservationCandidates::shortage(const ReservationRule& entry) const {
  std::size_t meeting = usable.size();
  std::string less;
  const auto leave_out = [&](std::size_t agents, const std::string& why) {
    meeting += agents;
    if (agents > 0) less += ", less " + std::to_string(agents) + ' ' + why;
  };
  leave_out(out_of_service, "drained or deactivated");
  for (const auto& [guard, agents] : guarded)
    leave_out(agents, "that guard " + words::quote(guard->name) + " keeps from its role");
  leave_out(dedicated, "dedicated to rules that do not name its role");
  if (meeting == 0 && failures.empty()) return "the master has no agents";
  if (meeting == 0)
    return "no agent meets its constraints; the last fail `" + failures.rbegin()->first->text + "`";

  const std::string among =
      "of the agents that meet its constraints (" + std::to_string(meeting) + less + "), ";
  if (entry.each.empty())
    return among + "no further one is active, idle and free of other roles' reservations";
  std::string shape;
  for (const auto& [name, amount] : entry.each)
    shape += (shape.empty() ? "" : ";") + name + ":" + milli_text(amount);
  return among + "no active one has another " + shape + " unreserved and unused";
}

}  // namespace mpp
