#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/cluster/agent_stock.h"
#include "policy/rules/policy.h"

namespace mpp {

// Whether a rule can put a framework in a given real role, or in a role below it. If it can, that role may be
// offered the agents that are `dedicated` to the rule.
enum class RoleAccess {
  kNone,
  kPossible,  // the rule's frameworks choose their own role
  kOpen,      // the rule names the role
};

// Sorts agents for one entry of `reservations`: those that its role can be offered, and so may be reserved
// on, and the rest by the reason why not.
class ReservationCandidates {
 public:
  ReservationCandidates(const ReservationRule& entry, const Policy& policy, Time now);

  void consider(AgentStock& stock, const AgentFacts& facts);
  // Once all agents have been considered.
  [[nodiscard]] std::vector<AgentStock*> usable() const { return takes_dedicated() ? possible_ : open_; }
  // Why no more of the entry's `count` reservations fit.
  [[nodiscard]] std::string shortage() const;

 private:
  // If the entry's constraints pick only agents with RoleAccess::kPossible, its writer must mean those
  // agents.
  [[nodiscard]] bool takes_dedicated() const { return open_.empty() && !entry_.constraints.empty(); }

  const ReservationRule& entry_;
  std::vector<std::pair<const Rule*, RoleAccess>> dedicating_;  // the enforced rules that have `dedicated`
  std::vector<const Guard*> guards_;           // those with constraints that apply to the whole role
  std::vector<AgentStock*> open_;              // dedicated to no rule, or to one that names the role
  std::vector<AgentStock*> possible_;          // see RoleAccess::kPossible
  std::map<const Constraint*, int> failures_;  // how many agents fail each of the entry's constraints
  std::map<const Guard*, std::size_t> guarded_;
  std::size_t out_of_service_ = 0;
  std::size_t dedicated_ = 0;  // with those in `possible_`
};

}  // namespace mpp
