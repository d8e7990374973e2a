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
  // One for each rule of the policy, and one for unmatched frameworks. The cluster must outlive them.
  [[nodiscard]] static std::map<const Rule*, Reach> of_rules(
      const IdleCluster& cluster, const std::vector<std::shared_ptr<const Terms>>& frameworks, Time now);

  [[nodiscard]] bool includes(const KnownAgent& agent);
  // Whether both include the same agents of one view.
  [[nodiscard]] bool same_frameworks(const Reach& other) const;

 private:
  // What decides a framework's offers: its real role, entries, capabilities and offer constraints.
  using Kind = std::tuple<std::string, std::vector<const Entry*>, std::uint32_t, std::string>;
  struct Sample {
    std::shared_ptr<const Terms> terms;
    const RoleTerms* role;
  };

  Reach(const IdleCluster& cluster, const Rule& rule, Time now) : cluster_(cluster), rule_(rule), now_(now) {}
  [[nodiscard]] bool is_offered(const Terms& terms, const RoleTerms& role, const KnownAgent& agent) const;

  const IdleCluster& cluster_;
  const Rule& rule_;
  Time now_;
  std::map<Kind, Sample> samples_;
  ByName<std::shared_ptr<const Terms>> made_up_;  // the made-up frameworks, by the role that they aim at
};

}  // namespace mpp
