#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "policy/cluster/pool_ledger.h"
#include "policy/rules/policy.h"

namespace mpp {

// One ceiling on what a framework holds in a role: a key under `limits` such as `per_user`, a quota's limit,
// or a pool with `per_task`. Its pointers lead into a Policy.
struct Bound {
  const Entry* entry = nullptr;  // null for a quota
  const Limit* limit = nullptr;  // exactly one of these three is set
  const Quota* quota = nullptr;
  const PoolUse* pool = nullptr;
  // False where use is only counted: under `mode: audit`, and in a role whose quota Mesos enforces itself.
  bool binds = true;

  [[nodiscard]] bool audited() const { return entry != nullptr && entry->audit; }
  // The ceiling, with percentages taken of `capacity`. Empty for a pool.
  [[nodiscard]] Amounts most(const Amounts& capacity) const;
  // As in "the limit per_principal of 'analysts' (line 12)".
  [[nodiscard]] std::string text() const;
};

// What a framework's tasks in one real role count against.
struct Charges {
  std::vector<Bound> bounds;
  std::vector<const Rule*> whole_agent;  // its rule and its audited rules, if they have `whole_agent`
  std::string rule;                      // its name; empty for a framework that bypasses the proxy
  std::string asked_role;
  std::string principal;  // the one that rules see; empty for none
  std::string user;
  bool has_taken_agents = false;         // it has launched a task under `whole_agent`
  std::shared_ptr<const void> policies;  // keeps alive what the pointers lead to

  [[nodiscard]] bool limited() const;  // some bound is enforced
};

// What a task counts against these bounds whatever its size, such as {tasks: 1, matlab: 2}: one task if a
// limit names `tasks`, and its share of each `per_task` pool. An outstanding offer counts as one task.
[[nodiscard]] Amounts per_task_amounts(const std::vector<Bound>& bounds);
// Whether `room` is enough for the smallest task: some CPU, some memory, and `per_task`. A resource that
// `room` does not name is unlimited.
[[nodiscard]] bool allows_an_offer(const Amounts& room, const Amounts& per_task);
// The highest ratio of `used` to `most` among the resources: 0.5 for 5 of 10 CPUs beside 1 of 8 GB.
[[nodiscard]] double fullness(const Amounts& used, const Amounts& most);

[[nodiscard]] std::string_view name_of(Limit::Scope scope);

}  // namespace mpp
