#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/cluster/agent_stock.h"
#include "policy/rules/policy.h"

namespace mpp {

// The agents on which a `reservations` entry may reserve, because its role can be offered them, and why not
// on the others.
struct ReservationCandidates {
  ReservationCandidates(std::vector<AgentStock>& stocks, const ReservationRule& entry, const Policy& policy,
                        Time now);

  // Why no more of the entry's `count` reservations fit.
  [[nodiscard]] std::string shortage(const ReservationRule& entry) const;

  std::vector<AgentStock*> usable;
  std::map<const Constraint*, int> failures;  // of the entry's own constraints
  std::map<const Guard*, std::size_t> guarded;
  std::size_t out_of_service = 0;
  std::size_t dedicated = 0;
};

}  // namespace mpp
