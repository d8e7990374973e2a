#pragma once

#include <span>
#include <string>

#include "policy/rules/policy.h"

namespace mpp {

// Whether a rule can put a framework in a given real role, or in a role below it. If it can, that role may be
// offered the agents that are `dedicated` to the rule.
enum class RoleAccess {
  kNone,
  kPossible,  // the rule's frameworks choose their own role
  kOpen,      // the rule names the role
};
[[nodiscard]] RoleAccess access_by_rule(const Rule& rule, const std::string& role);

// Whether the guard is enforced now, and holds for the frameworks of this real role whoever runs them. Its
// exceptions count only where they lift it for the whole role too.
[[nodiscard]] bool binds_role(const Guard& guard, std::span<const Rule> rules, const std::string& role,
                              Time now);

}  // namespace mpp
