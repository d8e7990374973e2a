#include "policy/cluster/unlisted_tasks.h"

#include <algorithm>

#include "policy/archived_messages.h"
#include "policy/cluster/unlisted.pb.h"
#include "policy/mesos/tasks.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

constexpr std::string_view kUnlistedKeys = "unlisted/";

std::string unlisted_bytes(const TaskKey& key, const KnownTask& task) {
  UnlistedTaskRecord record;
  record.set_framework_id(key.first);
  record.set_task_id(key.second);
  record.set_agent_id(task.agent_id);
  const Footprint& footprint = *task.footprint;
  record.set_role(footprint.role);
  record.mutable_thousandths()->insert(footprint.amounts.begin(), footprint.amounts.end());
  record.mutable_on_own_reservations()->insert(footprint.reserved.begin(), footprint.reserved.end());
  record.mutable_pool_labels()->Assign(task.pool_labels.begin(), task.pool_labels.end());
  return record.SerializeAsString();
}

}  // namespace

void UnlistedTasks::restore(const Archived& archived) {
  read_archived<UnlistedTaskRecord>(
      archived, kUnlistedKeys, [&](std::string_view /*key*/, const UnlistedTaskRecord& record) {
        const Footprint footprint{record.role(), stored_amounts(record.thousandths()),
                                  stored_amounts(record.on_own_reservations())};
        tasks_[{record.framework_id(), record.task_id()}] = {
            record.agent_id(), Time(), true,
            KnownTask{.agent_id = record.agent_id(),
                      .footprint = std::make_shared<const Footprint>(footprint),
                      .pool_labels = {record.pool_labels().begin(), record.pool_labels().end()}}};
      });
  for (const auto& [key, task] : tasks_) {
    if (task.counted) ledger_.task_counted(key, *task.counted, 1);
  }
}

void UnlistedTasks::on_status(const std::string& framework_id, const mesos::TaskStatus& status, Time now) {
  const TaskKey key(framework_id, status.task_id().value());
  const mesos::TaskState state = status.state();
  if (is_terminal(state) || state == mesos::TASK_UNKNOWN) {
    if (!is_refused_launch(status)) forget(key);  // that is of another launch with this id
  } else if (state != mesos::TASK_UNREACHABLE && !view_.tasks().all().contains(key)) {
    tasks_.try_emplace(key, ReportedTask{status.agent_id().value(), now});
  }
}

void UnlistedTasks::forget(const TaskKey& key) {
  const auto entry = tasks_.extract(key);
  if (!entry || !entry.mapped().counted) return;
  ledger_.task_counted(key, *entry.mapped().counted, -1);
  archive_.erase(archive_key(kUnlistedKeys, {key.first, key.second}));
}

void UnlistedTasks::erase_framework(const std::string& framework_id) {
  for (auto next = tasks_.lower_bound({framework_id, ""});
       next != tasks_.end() && next->first.first == framework_id;)
    forget(TaskKey(next++->first));
}

Job UnlistedTasks::note_ended(const Listing& snapshot) {
  if (snapshot.tasks.empty() || has_unknown_sizes()) co_yield sums_.read(snapshot);
  if (tasks_.empty()) co_return;
  const auto note = [this](const mesos::Task& task) {
    if (is_terminal(task.state())) forget(key_of(task));
  };
  co_yield parse_in_steps<mesos::Task>(snapshot.tasks, note);
  co_yield parse_in_steps<mesos::Task>(snapshot.completed_tasks, note);
}

void UnlistedTasks::snapshot_taken() {
  for (auto& [key, task] : tasks_) {
    if (task.unlisted || task.since >= view_.snapshot_time() || !view_.agent(task.agent_id)) continue;
    task.unlisted = true;
    const KnownTask* launch = ledger_.launch(key);
    if (!launch) continue;
    const KnownTask& counted = task.counted.emplace(*launch);
    ledger_.task_counted(key, counted, 1);  // in place of the launch
    archive_.put(archive_key(kUnlistedKeys, {key.first, key.second}), unlisted_bytes(key, counted));
  }
  for (const auto& [key, task] : tasks_) {
    if (task.counted) sums_.take_away(key.first, *task.counted->footprint);
  }
  sums_.count_rest();
}

bool UnlistedTasks::has_unknown_sizes() const {
  const auto is_unknown = [](const auto& entry) { return entry.second.unlisted && !entry.second.counted; };
  return sums_.any_framework() != nullptr || std::ranges::any_of(tasks_, is_unknown);
}

bool UnlistedTasks::wants_snapshot(Time now) const {
  return now - view_.snapshot_time() >= kLaunchDelay && has_unknown_sizes();
}

std::string UnlistedTasks::problem() const {
  const auto found = std::ranges::find_if(tasks_, [](const auto& entry) { return entry.second.unlisted; });
  const std::string* framework_id = found == tasks_.end() ? sums_.any_framework() : &found->first.first;
  if (!framework_id) return "";
  return "the master does not list running tasks of framework " + words::printable(*framework_id) +
         ", so pools and limits may count too little; its operator principal needs " +
         (view_.framework(*framework_id) ? "the ACL view_tasks" : "the ACLs view_frameworks and view_tasks");
}

}  // namespace mpp
