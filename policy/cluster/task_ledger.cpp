#include "policy/cluster/task_ledger.h"

#include <algorithm>

namespace mpp {
namespace {

// A master answers ACCEPT before it has acted on it.
constexpr std::chrono::seconds kLaunchDelay{5};

}  // namespace

void TaskLedger::launched(const Key& key, Task task, bool blind) {
  count(key, task, 1);
  launches_.emplace(key, Launch{std::move(task), blind});
}

void TaskLedger::settled(const Key& key, Time now) {
  const auto [first, last] = launches_.equal_range(key);
  const auto open =
      std::find_if(first, last, [](const auto& launch) { return launch.second.settled == Time::max(); });
  if (open != last) open->second.settled = now;
}

void TaskLedger::refused(const Key& key) {
  // Of two launches with one id, there is no telling which is meant. A snapshot will.
  if (launches_.count(key) == 1) drop(launches_.find(key));
}

void TaskLedger::expire(Time snapshot) {
  for (auto launch = launches_.begin(); launch != launches_.end();) {
    launch = launch->second.settled < snapshot - kLaunchDelay ? drop(launch) : std::next(launch);
  }
}

void TaskLedger::expire_blind(Time now) {
  constexpr std::chrono::minutes kSlowestSnapshot{5};
  for (auto launch = launches_.begin(); launch != launches_.end();) {
    const bool stale = launch->second.blind && launch->second.settled < now - kSlowestSnapshot;
    launch = stale ? drop(launch) : std::next(launch);
  }
}

bool TaskLedger::overdue(Time now) const {
  return std::any_of(launches_.begin(), launches_.end(),
                     [&](const auto& launch) { return launch.second.settled < now - kLaunchDelay; });
}

const TaskLedger::Tenants& TaskLedger::tenants(std::string_view agent_id) const {
  static const Tenants nobody;
  const auto found = tenants_.find(agent_id);
  return found == tenants_.end() ? nobody : found->second;
}

void TaskLedger::task_added(const Key& key, const Task& task) {
  const auto [first, last] = launches_.equal_range(key);
  const auto own = std::find_if(first, last, [&](const auto& launch) { return launch.second.task == task; });
  if (own == last) return count(key, task, 1);
  launches_.erase(own);  // counted already
}

void TaskLedger::count(const Key& key, const Task& task, int sign) {
  pools_.charge(task.pool_labels, sign);
  Tenants& tenants = tenants_[task.agent_id];
  if ((tenants[key.first] += sign) == 0) tenants.erase(key.first);
  if (tenants.empty()) tenants_.erase(task.agent_id);
}

TaskLedger::Launches::iterator TaskLedger::drop(Launches::iterator launch) {
  count(launch->first, launch->second.task, -1);
  return launches_.erase(launch);
}

}  // namespace mpp
