#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/cluster/agent_stock.h"
#include "policy/cluster/dedicated_access.h"
#include "policy/rules/policy.h"

namespace mpp {

// The agents on which a `reservations` entry may reserve, because its role can be offered them, and why not
// on the others.
class ReservationCandidates {
 public:
  ReservationCandidates(const ReservationRule& entry, const Policy& policy, Time now);

  void consider(AgentStock& stock, const AgentFacts& facts);
  // Once all agents have been considered.
  [[nodiscard]] std::vector<AgentStock*> usable() const { return takes_dedicated() ? possible_ : open_; }
  // Why no more of the entry's `count` reservations fit.
  [[nodiscard]] std::string shortage() const;

 private:
  // Constraints that pick none but dedicated agents show that the rule's frameworks do ask for this role.
  [[nodiscard]] bool takes_dedicated() const { return open_.empty() && !entry_.constraints.empty(); }

  const ReservationRule& entry_;
  std::vector<std::pair<const Rule*, RoleAccess>> dedicating_;  // the enforced rules that have `dedicated`
  std::vector<const Guard*> guards_;                            // those that bind the role
  std::vector<AgentStock*> open_;
  std::vector<AgentStock*> possible_;          // see RoleAccess::kPossible
  std::map<const Constraint*, int> failures_;  // of the entry's own constraints
  std::map<const Guard*, std::size_t> guarded_;
  std::size_t out_of_service_ = 0;
  std::size_t dedicated_ = 0;  // with the possible ones
};

}  // namespace mpp
