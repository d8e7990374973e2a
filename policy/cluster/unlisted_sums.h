#pragma once

#include <map>
#include <string>
#include <utility>

#include "policy/cluster/usage.h"

namespace mpp {

// A master that hides a task still includes it in its framework's `allocated_resources`. This counts what is
// left of those when every task and executor of known size is taken away.
class UnlistedSums {
 public:
  UnlistedSums(const ClusterView& view, Usage& usage) : view_(view), usage_(usage) {}

  // Three steps for each snapshot: take away what it lists, take away other known tasks, count the rest.
  Job read(const Listing& snapshot);
  void take_away(const std::string& framework_id, const Footprint& known);
  void count_rest();

  // A framework that has such a rest, or null.
  [[nodiscard]] const std::string* any_framework() const;

 private:
  using Sums = std::map<std::pair<std::string, std::string>, Footprint>;  // by framework id and real role

  const ClusterView& view_;
  Usage& usage_;
  Sums counted_;
  Sums next_;
};

}  // namespace mpp
