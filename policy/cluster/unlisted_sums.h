#pragma once

#include <map>
#include <string>
#include <utility>

#include "policy/cluster/usage.h"

namespace mpp {

// A master whose ACLs hide a task still includes it in its framework's `allocated_resources`. This subtracts
// all known tasks and executors from those, and counts the remainder as use.
class UnlistedSums {
 public:
  UnlistedSums(const ClusterView& view, Usage& usage) : view_(view), usage_(usage) {}

  // For each snapshot, in this order: subtract what it lists, subtract other known tasks, count the
  // remainder.
  Job read(const Listing& snapshot);
  void take_away(const std::string& framework_id, const Footprint& known);
  void count_rest();

  // The id of some framework that has a remainder, or null.
  [[nodiscard]] const std::string* any_framework() const;

 private:
  using Sums = std::map<std::pair<std::string, std::string>, Footprint>;  // by framework id and real role

  const ClusterView& view_;
  Usage& usage_;
  Sums counted_;
  Sums next_;
};

}  // namespace mpp
