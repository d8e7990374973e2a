#pragma once

#include <span>
#include <string>
#include <vector>

#include "policy/cluster/pool_ledger.h"
#include "policy/engine/decision.h"
#include "policy/engine/terms.h"
#include "policy/resources/binder.h"

namespace mpp {

// The shares of pools, and of a limited number of tasks, that the launches of one ACCEPT draw.
// Each draws on what those before have left.
class Shares {
 public:
  // `spare` has how much is neither in use nor promised to another framework: of each `per_task` pool, and
  // of the pools and the number of tasks that a limit names.
  // With no `pools` nothing is free.
  Shares(const Policy& policy, const RoleTerms& role, const PoolLedger* pools, const Amounts& spare,
         Binder& binder);

  // Whether the role's offers show this pool.
  [[nodiscard]] bool is_shown(const std::string& name) const;
  // Takes the resources of such pools out.
  [[nodiscard]] Resources split(Resources& resources) const;
  // Objects if the tasks could not have their shares even with the pools all free.
  [[nodiscard]] Decision check_size(std::span<mesos::TaskInfo* const> tasks) const;
  // Counts a RESERVE. Objects if the role's idle reservations in a pool would exceed what a limit leaves.
  [[nodiscard]] Binder::Error reserve(const Resources& resources);
  // Draws `asked` and the task's `per_task` shares, and records them in its labels and its environment.
  [[nodiscard]] Decision draw(mesos::TaskInfo& task, Resources asked, std::vector<std::string>& labels);

  // Ends a launch, as in the Binder.
  void commit();
  void roll_back();

 private:
  [[nodiscard]] Decision count(const std::string& name, Milli amount);

  const Policy& policy_;
  const RoleTerms& role_;
  Binder& binder_;
  Resources free_;  // of the `per_task` pools
  Resources drawn_;
  Amounts spare_;
  Amounts reserved_;  // idle, in the pools that offers show
  Amounts counted_;   // against that, by this launch
};

}  // namespace mpp
