#pragma once

// Tasks as they can be ended: a task group only whole, and an executor with its last task.

#include <functional>
#include <map>
#include <vector>

#include "policy/cluster/ledgers.h"
#include "policy/engine/terms.h"

namespace mpp {

// One task, or all of a task group. The pointers last until the view changes.
using TaskUnit = std::vector<const TaskList::Entry*>;

// For two tasks on one agent.
[[nodiscard]] bool shares_executor(const TaskList::Entry& one, const TaskList::Entry& other);
// Where the proxy did not see the launch, all such tasks of a default executor are taken for one group.
[[nodiscard]] TaskUnit unit_of(const Ledgers& ledgers, const TaskList::Entry& task);
// The units of these tasks, each once, the youngest first.
[[nodiscard]] std::vector<TaskUnit> units_of(const Ledgers& ledgers, const TaskUnit& tasks);
// That of its youngest task.
[[nodiscard]] Time start_of(const TaskUnit& unit);
// A persistent one. Those of a task group may belong to its executor.
[[nodiscard]] bool has_volume(const Ledgers& ledgers, const TaskUnit& unit);

// Whether a rule or guard that is among the role's entries may end these tasks: it surely matches their
// framework, and no exception may cover one of them.
[[nodiscard]] bool may_end(const Entry& entry, const RoleTerms& role, const FrameworkRecord& framework,
                           const TaskUnit& unit, Time now);

// What comes free if some tasks end, with the executors that they leave without a task.
class Freed {
 public:
  // What of a task's or an executor's resources counts. `task` is null for an executor.
  using Weigh = std::function<Amounts(const Footprint& footprint, const TaskList::Entry* task)>;

  Freed(const Ledgers& ledgers, Weigh weigh) : ledgers_(ledgers), weigh_(std::move(weigh)) {}

  // Counts it in (1), or out again (-1).
  void count(const TaskUnit& unit, int sign);
  // Counts it out again if `need` is covered without it, and returns whether it did.
  [[nodiscard]] bool spare(const TaskUnit& unit, const Amounts& need);
  [[nodiscard]] const Amounts& amounts() const { return amounts_; }
  [[nodiscard]] bool covers(const Amounts& need) const;

 private:
  const Ledgers& ledgers_;
  Weigh weigh_;
  Amounts amounts_;
  std::map<const KnownExecutor*, std::ptrdiff_t> left_;  // how many tasks each would still have
};

}  // namespace mpp
