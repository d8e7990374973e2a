#pragma once

#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/rules/policy.h"

namespace mpp {

// Whether `dedicated` lets the frameworks of one real role, or of the roles below it, be offered an agent.
class DedicatedAccess {
 public:
  enum class Access {
    kNone,
    kPossible,  // it is dedicated to a rule whose frameworks choose their own role
    kOpen,      // it is dedicated to no rule, or to one that names the role
  };

  // `rules` must outlive it.
  DedicatedAccess(std::span<const Rule> rules, std::string_view role);

  [[nodiscard]] Access to(const AgentFacts& agent) const;

 private:
  std::vector<std::pair<const Rule*, Access>> dedicating_;
};

// Whether the guard is enforced now, and holds for the frameworks of this real role whoever runs them. Its
// exceptions count only where they lift it for the whole role too.
[[nodiscard]] bool binds_role(const Guard& guard, std::span<const Rule> rules, const std::string& role,
                              Time now);

}  // namespace mpp
