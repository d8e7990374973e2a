#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "policy/protocol/suppression.h"

namespace mpp {

// Several asked roles that the policy maps to one real role. The master has one filter for all of them, so
// the proxy keeps each one's own, and hands them the offers in turn.
class JoinedRoles {
 public:
  using Roles = std::vector<const RoleTerms*>;

  explicit JoinedRoles(const Suppression& suppression) : suppression_(suppression) {}

  // Forgets the filters of all roles, as the master does at a subscription, or those of one.
  void revive() { filters_.clear(); }
  void revive(const std::string& asked) { filters_.erase(asked); }

  // Whose turn it is. Null if every role's offer constraints or minimum resources rule the offer out.
  [[nodiscard]] const RoleTerms* choose(const Roles& roles, const AgentFacts& offer, Time now);
  // Notes that `asked` has turned the agent down, and returns the filter for the master: none until
  // all of `roles` that want the agent have.
  [[nodiscard]] double refuse(const Roles& roles, const std::string& asked, const AgentFacts& agent,
                              double seconds, Time now);

 private:
  [[nodiscard]] Time filtered_until(const std::string& asked, std::string_view agent) const;

  const Suppression& suppression_;
  std::map<std::string, ByName<Time>, std::less<>> filters_;     // by asked role, then agent
  std::map<std::string, std::uint64_t, std::less<>> last_turn_;  // by asked role
  std::uint64_t turns_ = 0;
};

}  // namespace mpp
