#pragma once

#include <string>
#include <vector>

#include "policy/rules/policy.h"

namespace mpp {

// Which agents a rule's frameworks can be offered, by the policy alone: what other frameworks do
// with an agent at the moment does not count. The policy must outlive it.
class Reach {
 public:
  explicit Reach(const Policy& policy);

  // A rule whose `dedicated` takes this agent, or null.
  [[nodiscard]] const Rule* claimant(const AgentFacts& agent) const;
  // As if the rule were enforced. `claimed` is the agent's claimant.
  [[nodiscard]] static bool passes(const Rule& rule, const AgentFacts& agent, const Rule* claimed);
  // Why the rule, in its mode, keeps the agent from its frameworks; empty if it does not.
  [[nodiscard]] std::string obstacle(const Rule& rule, const AgentFacts& agent) const;

 private:
  std::vector<const Rule*> dedicating_;
};

}  // namespace mpp
