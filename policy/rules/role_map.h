#pragma once

#include <map>
#include <string>

#include "policy/rules/match.h"

namespace mpp {

// The `role` section of a rule. Targets may hold `{user}`, `{principal}` and `{role}`.
struct RoleMap {
  std::string all;  // the target for every role; if empty, `by_role` applies
  std::map<std::string, std::string, std::less<>> by_role;
};

struct MappedRoles {
  std::map<std::string, std::string, std::less<>> real;  // by asked role, one entry for each
  std::string error;  // why a target cannot be made for this framework; then `real` is unusable
};

[[nodiscard]] MappedRoles map_roles(const RoleMap& map, const Applicant& applicant);

}  // namespace mpp
