#pragma once

// The one way from a launch as a framework sent it to the launch that the master gets.

#include <functional>
#include <string>
#include <vector>

#include "policy/cluster/executor_ledger.h"
#include "policy/engine/launches/launch.h"
#include "policy/engine/launches/shares.h"

namespace mpp {

struct LaunchCase {
  const RoleTerms& role;
  const PoolLedger& pools;
  Binder& binder;
  Shares& shares;
  Launch launch;
  const KnownExecutor* running = nullptr;  // the executor of that id on the agent, if one runs

  // What the stages find out.
  ExecutorRecord executor = {};  // of a new executor: its changes and resources
  std::vector<const Entry*> changed_by = {};
  std::vector<std::string> notes = {};  // what may work otherwise after the rule's conversion
  std::vector<std::vector<std::string>> pool_labels = {};  // for each task
};

// Changes the launch, checks the result, and binds its resources and shares. Returns the objections of
// the first stage that has any; then the launch is unusable, and the caller rolls binder and shares back.
[[nodiscard]] std::vector<Decision> judge_launch(LaunchCase& launch);

// Tries each audited entry on a launch that has not been judged yet, and tells what would be different.
// `decision` passes if the launch would only have been changed.
using OnAuditedLaunch = std::function<void(const Entry& audited, const Decision& decision)>;
void audit_launch(const RoleTerms& role, const Launch& launch, const OnAuditedLaunch& tell);

// Tells of each audited limit that a task passes, once the task is counted.
void audit_limits(const Usage& usage, const std::string& framework_id, const KnownTask& task,
                  const OnAuditedLaunch& tell);

// What a refused framework is told: each entry with all its objections and its `message`.
[[nodiscard]] std::string refusal_text(const std::vector<Decision>& objections, const Rule& rule);

}  // namespace mpp
