#include "policy/cluster/task_ledger.h"

#include <algorithm>
#include <vector>

#include "policy/archived_messages.h"

namespace mpp {
namespace {

constexpr std::string_view kShareKeys = "share/";

std::string share_bytes(const TaskKey& key, const KnownTask& task) {
  ShareRecord record;
  record.set_framework_id(key.first);
  record.set_task_id(key.second);
  record.set_agent_id(task.agent_id);
  record.set_role(task.footprint->role);
  record.mutable_labels()->Assign(task.pool_labels.begin(), task.pool_labels.end());
  if (task.missing()) record.set_missing_since(epoch_seconds(task.missing_since));
  if (task.end_unconfirmed) record.set_end_unconfirmed(true);
  return record.SerializeAsString();
}

}  // namespace

void TaskLedger::restore(const Archived& archived) {
  // Read first: the archive may be the very map that `put` writes to.
  std::vector<ShareRecord> records;
  read_archived<ShareRecord>(archived, kShareKeys, [&](std::string_view /*key*/, ShareRecord record) {
    records.push_back(std::move(record));
  });
  for (const ShareRecord& record : records) {
    view_.tasks().put(
        {record.framework_id(), record.task_id()},
        {.agent_id = record.agent_id(),
         .footprint = std::make_shared<const Footprint>(Footprint{record.role()}),
         .pool_labels = {record.labels().begin(), record.labels().end()},
         .reachable = false,
         .missing_since =
             record.has_missing_since() ? Time(from_seconds(record.missing_since())) : Time::max(),
         .end_unconfirmed = record.end_unconfirmed()});
  }
}

void TaskLedger::launched(const TaskKey& key, KnownTask task, bool uncounted) {
  count(key, task, 1);
  const auto launch = launches_.emplace(key, PendingLaunch{std::move(task), uncounted});
  by_agent_.emplace(launch->second.task.agent_id, &*launch);
}

void TaskLedger::settled(const TaskKey& key, Time now) {
  const auto [first, last] = launches_.equal_range(key);
  const auto open =
      std::find_if(first, last, [](const auto& launch) { return launch.second.settled == Time::max(); });
  if (open != last) open->second.settled = now;
}

void TaskLedger::refused(const TaskKey& key) {
  // If two pending launches have this task id, both count until the next snapshot.
  if (launches_.count(key) == 1) drop(launches_.find(key));
}

void TaskLedger::snapshot_taken() {
  const Time snapshot = view_.snapshot_time();
  std::vector<std::pair<TaskKey, KnownTask>> missing;
  for (auto launch = launches_.begin(); launch != launches_.end();) {
    if (launch->second.settled >= snapshot - kLaunchDelay) {
      ++launch;
    } else if (view_.awaited_agents().contains(launch->second.task.agent_id) &&
               !view_.tasks().all().contains(launch->first)) {
      missing.emplace_back(launch->first, launch->second.task).second.missing_since = snapshot;
      ++launch;
    } else {
      launch = drop(launch);
    }
  }
  for (auto& [key, task] : missing) view_.tasks().put(key, std::move(task));
}

void TaskLedger::expire_uncounted(Time now) {
  constexpr std::chrono::minutes kSlowestSnapshot{5};
  for (auto launch = launches_.begin(); launch != launches_.end();) {
    const bool stale = launch->second.uncounted && launch->second.settled < now - kSlowestSnapshot;
    launch = stale ? drop(launch) : std::next(launch);
  }
}

const KnownTask* TaskLedger::launch(const TaskKey& key) const {
  const PendingLaunch* pending = find_in(launches_, key);
  return pending ? &pending->task : nullptr;
}

void TaskLedger::visit_launches(const std::string& agent,
                                const std::function<void(const TaskKey&, const KnownTask&)>& visit) const {
  for (auto one = by_agent_.lower_bound({agent, nullptr}); one != by_agent_.end() && one->first == agent;
       ++one)
    visit(one->second->first, one->second->second.task);
}

bool TaskLedger::overdue(Time now) const {
  return std::ranges::any_of(launches_,
                             [&](const auto& launch) { return launch.second.settled < now - kLaunchDelay; });
}

void TaskLedger::task_counted(const TaskKey& key, const KnownTask& task, int sign) {
  count(key, task, sign);
  if (sign < 0) return;
  const auto [first, last] = launches_.equal_range(key);
  const auto own = std::find_if(first, last, [&](const auto& launch) {
    return launch.second.task.agent_id == task.agent_id && launch.second.task.pool_labels == task.pool_labels;
  });
  if (own != last) drop(own);
}

void TaskLedger::count(const TaskKey& key, const KnownTask& task, int sign) {
  usage_.count_task(key.first, task, sign);
  on_change_(task.agent_id);
  if (task.pool_labels.empty()) return;
  const std::string name = archive_key(kShareKeys, {key.first, task.agent_id, key.second});
  if (sign > 0) archive_.put(name, share_bytes(key, task));
  if ((stored_[name] += sign) > 0) return;
  archive_.erase(name);
  stored_.erase(name);
}

TaskLedger::Launches::iterator TaskLedger::drop(Launches::iterator launch) {
  count(launch->first, launch->second.task, -1);
  by_agent_.erase({launch->second.task.agent_id, &*launch});
  return launches_.erase(launch);
}

}  // namespace mpp
