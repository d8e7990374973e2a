#pragma once

#include "policy/engine/terms.h"

namespace mpp {

// The guard of the order that keeps all offers from this role. Null if none does, or the rules reject it too.
[[nodiscard]] inline const Guard* holding_order(const RoleTerms& role) {
  if (role.admitted()) return nullptr;
  for (const EntryInForce& in_force : role.entries) {
    const auto* guard = in_force.entry->is_guard ? static_cast<const Guard*>(in_force.entry) : nullptr;
    if (guard != nullptr && guard->withholds == role.refusal) return guard;
  }
  return nullptr;
}

}  // namespace mpp
