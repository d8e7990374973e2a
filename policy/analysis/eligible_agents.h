#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

#include "policy/analysis/reach.h"

namespace mpp {

class Governor;

// How many agents each of today's rules reaches, for the frameworks that are subscribed now. All agents are
// tried again only when a rule's frameworks or the entries in force have changed.
class EligibleAgents {
 public:
  // Brings the counts up to date. It ends early if the policy changes, or this object is assigned to.
  Job count(const Governor& governor, Time now);
  // By rule name. A rule that has never been counted in full is absent.
  [[nodiscard]] const std::map<std::string, std::size_t>& counts() const { return counts_; }

 private:
  struct Counted {
    Reach reach;
    AgentSubset agents = {};
  };

  [[nodiscard]] bool is_for(const Governor& governor) const;
  void follow_frameworks(const Governor& governor, Time now);

  const IdleCluster* cluster_ = nullptr;
  std::uint64_t revision_ = 0;
  std::map<const Rule*, Counted> counted_;
  std::map<std::string, std::size_t> counts_;
};

// Session::starved looks at a few hundred agents in one call. This calls it for each subscribed framework
// until it has seen them all, so that the next report is exact.
Job find_starved_frameworks(const Governor& governor, Time now);

}  // namespace mpp
