#pragma once

#include <memory>
#include <vector>

#include "config/problem.h"
#include "policy/analysis/check_report.pb.h"
#include "policy/analysis/warning.h"
#include "policy/rules/policy.h"
#include "proxy/commands/commands.h"

namespace mpp {

// What `check` can tell without a cluster.
struct CheckedFiles {
  std::shared_ptr<const Policy> policy;  // null if it has errors
  std::vector<config::Problem> errors;
  std::vector<Warning> warnings;  // of the policy
  std::vector<config::Problem> config_warnings;
};

// Reads the policy, the config and the files that it names, and holds them against each other.
[[nodiscard]] CheckedFiles check_files(const Options& options, Time now);

// Holds a policy without errors against the master or the saved agents, if `options` name either. Puts what
// it would do there in `out`, and adds errors and warnings to `checked`. Throws std::runtime_error if the
// cluster that a flag names cannot be read.
void check_cluster(const Options& options, Time now, CheckedFiles& checked, report::Check& out);

}  // namespace mpp
