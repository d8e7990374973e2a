#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/cluster/agent_stock.h"
#include "policy/rules/policy.h"

namespace mpp {

// The agents on which a reservation's role can use a set, and why the others are not among them.
struct ReservationCandidates {
  ReservationCandidates(std::vector<AgentStock>& stocks, const ReservationRule& entry, const Policy& policy,
                        Time now);

  // Why no further set fits.
  [[nodiscard]] std::string shortage(const ReservationRule& entry) const;

  std::vector<AgentStock*> usable;
  std::map<const Constraint*, int> failures;  // of the entry's own constraints
  std::map<const Guard*, std::size_t> guarded;
  std::size_t out_of_service = 0;
  std::size_t dedicated = 0;
};

}  // namespace mpp
