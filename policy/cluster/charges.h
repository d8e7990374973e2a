#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "policy/cluster/pool_ledger.h"
#include "policy/rules/policy.h"

namespace mpp {

// One bound on what a framework holds in a role: a key under `limits`, a quota's limit, or a pool of which
// each task takes a share. It points into a policy.
struct Bound {
  const Entry* entry = nullptr;  // null for a quota
  const Limit* limit = nullptr;  // exactly one of these three is set
  const Quota* quota = nullptr;
  const PoolUse* pool = nullptr;
  // False where use is only counted: under `mode: audit`, and in a role whose quota Mesos enforces itself.
  bool binds = true;

  [[nodiscard]] bool audited() const { return entry != nullptr && entry->audit; }
  // In a cluster whose active agents have `capacity`. Empty for a pool.
  [[nodiscard]] Amounts most(const Amounts& capacity) const;
  // As in "the limit per_principal of 'analysts' (line 12)".
  [[nodiscard]] std::string text() const;
};

// What a framework's tasks in one real role count against.
struct Charges {
  std::vector<Bound> bounds;
  std::vector<const Rule*> whole_agent;  // its rule if that takes agents whole, and audited rules that would
  std::string rule;  // the name of the one that governs; empty for a framework that bypasses the proxy
  std::string asked_role;
  std::string principal;  // the one that rules see; empty for none
  std::string user;
  bool has_taken_agents = false;
  std::shared_ptr<const void> policies;  // keeps alive what the pointers lead to

  [[nodiscard]] bool limited() const;
};

// What each task takes, whatever its size, of what these bounds name: one of kTaskCount, and its share of
// each `per_task` pool. An offer is charged for one task.
[[nodiscard]] Amounts per_task_amounts(const std::vector<Bound>& bounds);
// Whether `room` has some CPU, some memory and `per_task`, as far as it names them.
[[nodiscard]] bool allows_an_offer(const Amounts& room, const Amounts& per_task);
// The largest part of any of its amounts that `used` takes up. 1 is full.
[[nodiscard]] double fullness(const Amounts& used, const Amounts& most);

[[nodiscard]] std::string_view name_of(Limit::Scope scope);

}  // namespace mpp
