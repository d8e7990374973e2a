#pragma once

#include <string>
#include <vector>

#include "policy/rules/policy.h"

namespace mpp {

// What a rule or a guard does, in one short phrase for each of its keys, such as "forbids privileged, root".
[[nodiscard]] std::vector<std::string> effects_of(const Entry& entry);

}  // namespace mpp
