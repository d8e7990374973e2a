#pragma once

// `check` sees running frameworks through the master, which tells neither the roles that one asked the proxy
// for nor how it is connected. So it has to guess.

#include <memory>

#include "policy/cluster/cluster_view.h"
#include "policy/engine/terms.h"

namespace mpp {

// Whether a rule's `role`, with its placeholders filled in somehow, may come to this real role.
[[nodiscard]] bool may_map_to(std::string target, const std::string& role);

// If the policy maps `dev` to `test`, a framework in `test` is assumed to have asked the proxy for `dev`.
struct PresumedFramework {
  FrameworkRecord record;  // with the presumed roles
  std::shared_ptr<const Terms> terms;
  std::shared_ptr<const Policy> former;  // maps the presumed roles to those that it has now
  RoleNames asked_by_real;               // for each role that it has at the master now

  [[nodiscard]] const mesos::FrameworkInfo& info() const { return record.asked().framework_info(); }
  // The terms of the role that the master now calls `real`. Null for a role that it has left.
  [[nodiscard]] const RoleTerms* role_now_called(std::string_view real) const;
  // A rule before the role's own that might match, depending on the connection. Null if there is none.
  [[nodiscard]] const Rule* earlier_rule_by_connection(const RoleTerms& role) const;
};

using PresumedFrameworks = std::map<std::string, PresumedFramework, std::less<>>;  // by id

// The frameworks that the master knows.
[[nodiscard]] PresumedFrameworks presume_frameworks(const std::shared_ptr<const Policy>& policy,
                                                    const ClusterView::State& state, Time now);

// Whether the match has `source`, `listener` or `certificate`, and all its other keys hold.
[[nodiscard]] bool depends_on_connection(const Match& match, const Applicant& applicant);

}  // namespace mpp
