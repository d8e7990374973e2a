#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/engine/cluster_context.h"
#include "policy/engine/terms.h"

namespace mpp {

// What the proxy asks of the allocator for one role, on top of the framework's own wishes.
struct RolePushdown {
  std::string groups;  // a serialised ConstraintGroups, which is small and can be compared
  Amounts least;

  bool operator==(const RolePushdown&) const = default;
};

// By real role. A role for which there is nothing to ask is absent.
using Pushdown = std::map<std::string, RolePushdown, std::less<>>;

// Works a pushdown out once for all roles that have the same entries.
class Pushdowns {
 public:
  [[nodiscard]] Pushdown of(const Terms& terms, const ClusterContext& cluster);
  // The policy, the view's repeated attributes or the agents kept for `first_pick` have changed.
  void clear() { *this = {}; }

 private:
  [[nodiscard]] RolePushdown work_out(const RoleTerms& role, const ClusterContext& cluster);

  std::map<const Rule*, ConstraintGroups> unclaimed_by_;  // the agents that a rule's `dedicated` leaves
  std::map<std::vector<const Entry*>, RolePushdown> known_;
};

}  // namespace mpp
