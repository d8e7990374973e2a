#pragma once

// A policy held against the tasks that run. `view` has been reset to `state`.

#include <memory>
#include <vector>

#include "policy/analysis/check_report.pb.h"
#include "policy/analysis/warning.h"
#include "policy/cluster/cluster_view.h"
#include "policy/rules/policy.h"

namespace mpp {

// Adds the tasks whose next launch would be refused to `out`, in the order of entries and keys. So it does
// with the tasks that have volumes and would get another user. Returns one warning for each entry and key.
[[nodiscard]] std::vector<Warning> survey_tasks(const std::shared_ptr<const Policy>& policy,
                                                const ClusterView& view, const ClusterView::State& state,
                                                Time now, report::Check::Cluster& out);

// Adds those who hold more than a limit or a quota allows to `out`, and returns a warning for each.
[[nodiscard]] std::vector<Warning> survey_limits(const std::shared_ptr<const Policy>& policy,
                                                 const ClusterView& view, const ClusterView::State& state,
                                                 Time now, report::Check::Cluster& out);

// Adds the running tasks that the policy would end to `out`. Returns one warning for each entry and key, and
// one for each `reclaim` over tasks that have volumes.
[[nodiscard]] std::vector<Warning> survey_ends(const std::shared_ptr<const Policy>& policy,
                                               const ClusterView& view, const ClusterView::State& state,
                                               Time now, report::Check::Cluster& out);

}  // namespace mpp
