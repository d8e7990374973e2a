#include "policy/ending/task_units.h"

#include <algorithm>
#include <set>

namespace mpp {
namespace {

const KnownExecutor* executor_of(const Ledgers& ledgers, const TaskList::Entry& task) {
  const auto& [key, known] = task;
  return known.executor_id.empty() ? nullptr
                                   : ledgers.executors.find(key.first, known.agent_id, known.executor_id);
}

}  // namespace

bool shares_executor(const TaskList::Entry& one, const TaskList::Entry& other) {
  return one.second.executor_id == other.second.executor_id && one.first.first == other.first.first;
}

TaskUnit unit_of(const Ledgers& ledgers, const TaskList::Entry& task) {
  const KnownExecutor* executor = executor_of(ledgers, task);
  if (task.second.group.empty() && !(executor && executor->is_default)) return {&task};
  TaskUnit unit;
  for (const TaskList::Entry* other : ledgers.view.tasks().on_agent(task.second.agent_id)) {
    if (shares_executor(task, *other) && other->second.group == task.second.group) unit.push_back(other);
  }
  return unit;
}

std::vector<TaskUnit> units_of(const Ledgers& ledgers, const TaskUnit& tasks) {
  std::vector<TaskUnit> units;
  std::set<const TaskList::Entry*> grouped;
  for (const TaskList::Entry* task : tasks) {
    if (grouped.contains(task)) continue;
    const TaskUnit& unit = units.emplace_back(unit_of(ledgers, *task));
    if (unit.size() > 1) grouped.insert(unit.begin(), unit.end());
  }
  std::ranges::stable_sort(units, std::greater(), start_of);
  return units;
}

Time start_of(const TaskUnit& unit) {
  Time start;
  for (const TaskList::Entry* task : unit) start = std::max(start, task->second.started);
  return start;
}

bool has_volume(const Ledgers& ledgers, const TaskUnit& unit) {
  return std::ranges::any_of(unit, [&](const TaskList::Entry* task) {
    const KnownExecutor* executor = executor_of(ledgers, *task);
    return task->second.has_volume ||
           (executor && std::ranges::any_of(executor->record.resources(), is_volume));
  });
}

bool may_end(const Entry& entry, const RoleTerms& role, const FrameworkRecord& framework,
             const TaskUnit& unit, Time now) {
  const mesos::FrameworkInfo& info = framework.asked().framework_info();
  if (matches(role.rule->match, {info, framework.peer(), &role.asked}) == Matched::kInDoubt) return false;
  const auto user_in_doubt = [&](const auto& part) {
    return framework.user_unconfirmed() && !part.match.user.empty();
  };
  if (user_in_doubt(*role.rule)) return false;
  if (!entry.is_guard) return true;

  const auto& guard = static_cast<const Guard&>(entry);
  if (user_in_doubt(guard) || std::ranges::any_of(guard.except, user_in_doubt)) return false;
  const Applicant who{info, framework.peer(), &role.real, &role.rule->name};
  const auto may_spare = [&](const Exception& exception) {
    const auto is_named = [&](const TaskList::Entry* task) {
      return any_matches(exception.task, task->second.name);
    };
    return exception.schedule.includes(now) && matches(exception.match, who) != Matched::kNo &&
           (exception.task.empty() || std::ranges::any_of(unit, is_named));
  };
  return guard.schedule.includes(now) && matches(guard.match, who) == Matched::kYes &&
         std::ranges::none_of(guard.except, may_spare);
}

void Freed::count(const TaskUnit& unit, int sign) {
  for (const TaskList::Entry* task : unit) {
    add_amounts(amounts_, weigh_(*task->second.footprint, task), sign);
    const KnownExecutor* executor = executor_of(ledgers_, *task);
    if (!executor || !executor->runs()) continue;
    const auto [left, fresh] = left_.try_emplace(executor);
    if (fresh) {
      left->second =
          std::ranges::count_if(ledgers_.view.tasks().on_agent(task->second.agent_id),
                                [&](const TaskList::Entry* other) { return shares_executor(*task, *other); });
    }
    const bool was_idle = left->second == 0;
    left->second -= sign;
    if (was_idle || left->second == 0) add_amounts(amounts_, weigh_(executor->footprint, nullptr), sign);
  }
}

bool Freed::spare(const TaskUnit& unit, const Amounts& need) {
  count(unit, -1);
  if (covers(need)) return true;
  count(unit, 1);
  return false;
}

bool Freed::covers(const Amounts& need) const {
  return std::ranges::all_of(need,
                             [&](const auto& one) { return amount_in(amounts_, one.first) >= one.second; });
}

}  // namespace mpp
