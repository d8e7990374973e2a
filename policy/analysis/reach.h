#pragma once

#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "policy/engine/cluster_context.h"
#include "policy/engine/terms.h"

namespace mpp {

// The agents that a rule's frameworks are offered when those agents are idle. While no framework runs under
// the rule, it makes one up that has every capability and tries each role that the rule gives.
class Reach {
 public:
  // Agents are counted for at most this many kinds of framework under one rule.
  static constexpr std::size_t kMostKinds = 32;

  // The cluster must outlive it.
  Reach(const IdleCluster& cluster, const Rule& rule, Time now) : cluster_(cluster), rule_(rule), now_(now) {}

  // One role of a framework, which the rule governs.
  void add(const std::shared_ptr<const Terms>& terms, const RoleTerms& role);
  [[nodiscard]] bool includes(const KnownAgent& agent);
  // Whether both include the same agents of one view.
  [[nodiscard]] bool same_frameworks(const Reach& other) const;

 private:
  using Kind = std::tuple<std::string, std::vector<const Entry*>, std::uint32_t, std::string>;
  struct Sample {
    std::shared_ptr<const Terms> terms;
    const RoleTerms* role;
  };

  [[nodiscard]] bool is_offered(const Terms& terms, const RoleTerms& role, const KnownAgent& agent) const;
  [[nodiscard]] bool is_offered_to_made_up(std::string_view owner, const KnownAgent& agent);

  const IdleCluster& cluster_;
  const Rule& rule_;
  Time now_;
  std::map<Kind, Sample> samples_;
  ByName<std::shared_ptr<const Terms>> made_up_;  // the made-up frameworks, by the role that they aim at
};

}  // namespace mpp
