#include "policy/cluster/task_list.h"

#include <algorithm>

#include "policy/cluster/cluster_view.h"
#include "policy/mesos/tasks.h"

namespace mpp {
namespace {

// The master's default --registry_max_agent_age, after which it forgets an unreachable agent itself.
constexpr std::chrono::days kLongestAbsence{14};
// The same for an agent that the registry does not have at all. It has most likely shut down with its tasks.
constexpr std::chrono::hours kLongestUnlistedAbsence{1};

// Without PARTITION_AWARE, a task whose agent was marked gone stays listed as unreachable for ever.
bool is_gone_for_good(const mesos::Task& task) {
  if (task.state() != mesos::TASK_LOST || task.statuses().empty()) return false;
  const mesos::TaskStatus& last = *task.statuses().rbegin();
  return last.reason() == mesos::TaskStatus::REASON_AGENT_REMOVED && !last.has_unreachable_time();
}

}  // namespace

std::string label_value(const TaskLabels* labels, std::string_view key) {
  if (!labels) return "";
  const auto label = std::ranges::find(*labels, key, &TaskLabels::value_type::first);
  return label == labels->end() ? "" : label->second;
}

bool is_unconfirmed_end(const mesos::TaskStatus& status) {
  return status.source() == mesos::TaskStatus::SOURCE_MASTER &&
         (status.reason() == mesos::TaskStatus::REASON_FRAMEWORK_REMOVED ||
          status.reason() == mesos::TaskStatus::REASON_AGENT_DISCONNECTED || status.has_unreachable_time());
}

// A status that an agent repeats to a new master can follow the one that ended the task. An executor on the
// HTTP API need not put a time into a status, and the master's copy then has none.
std::optional<Time> end_time_of(const mesos::Task& task) {
  const auto ends = [](const mesos::TaskStatus& status) {
    return is_terminal(status.state()) && status.has_timestamp();
  };
  const auto last = std::find_if(task.statuses().rbegin(), task.statuses().rend(), ends);
  if (!is_terminal(task.state()) || last == task.statuses().rend()) return std::nullopt;
  return Time(from_seconds(last->timestamp()));
}

Job TaskList::take_listed(const Listing& snapshot) {
  ++snapshots_;
  ended_.clear();
  const auto take_completed = [this](const mesos::Task& task) { note_listed_end(task); };
  // An unreachable task of a framework without PARTITION_AWARE is listed as TASK_LOST.
  const auto take_unreachable = [this](const mesos::Task& task) {
    is_gone_for_good(task) ? note_listed_end(task) : add(task, false);
  };
  const auto take_active = [this](const mesos::Task& task) {
    is_terminal(task.state()) ? note_listed_end(task) : add(task, true);
  };
  co_yield parse_in_steps<mesos::Task>(snapshot.completed_tasks, take_completed);
  co_yield parse_in_steps<mesos::Task>(snapshot.unreachable_tasks, take_unreachable);
  co_yield parse_in_steps<mesos::Task>(snapshot.pending_tasks, take_active);
  co_yield parse_in_steps<mesos::Task>(snapshot.tasks, take_active);
}

void TaskList::note_listed_end(const mesos::Task& task) {
  const TaskKey key = key_of(task);
  // The time of the end counts only if it lies in the stream's outage and comes from the agent: an executor
  // can write any time, and a task that the master has called lost may have run on.
  Time end = end_time_of(task).value_or(Time());
  if (end <= stream_lost_at_ || end > now_ ||
      task.statuses().rbegin()->source() == mesos::TaskStatus::SOURCE_MASTER) {
    end = {};
  } else if (watcher_) {
    watcher_->task_completed(key, task.agent_id().value(), end);
  }
  if (!tasks_.contains(key)) return;
  ended_[{key, task.agent_id().value()}] = {
      task.state(), !task.statuses().empty() && is_unconfirmed_end(*task.statuses().rbegin()), end};
}

Job TaskList::drop_unlisted(Time now) {
  const auto judge = [&](Iterator entry) {
    const auto& [key, task] = *entry;
    if (task.listed_in == snapshots_) return;
    const bool registered = view_.agent(task.agent_id) != nullptr;
    const auto last = ended_.extract({key, task.agent_id});
    // Without PARTITION_AWARE, Mesos 1.4 lists an unreachable task as completed. The master has it killed
    // when its agent returns, but a new master takes it back.
    const bool unreachable =
        last && last.mapped().state == mesos::TASK_LOST && last.mapped().unconfirmed && !registered;
    if (last && !unreachable && !task.end_unconfirmed) {
      end(entry, last.mapped().state, last.mapped().unconfirmed);
    } else if (task.missing_since < now - kLongestAbsence) {
      erase(entry);
    } else if (registered) {
      end(entry, std::nullopt, task.end_unconfirmed);
    } else {
      KnownTask kept = task;
      kept.missing_since = std::min(kept.missing_since, now);
      kept.reachable = kept.reachable && view_.awaited_agents().contains(task.agent_id);
      put(key, std::move(kept));
    }
  };
  co_yield visit_in_steps(tasks_, judge);
  ended_.clear();
  stream_lost_at_ = Time::max();
}

KnownTask TaskList::describe(const mesos::Task& task) const {
  KnownTask known{task.agent_id().value(),
                  footprints_.share(view_.footprint(task.framework_id().value(), task.resources()))};
  known.name = task.name();
  known.executor_id = task.executor_id().value();
  known.has_volume = std::ranges::any_of(task.resources(), is_volume);
  TaskLabels labels;
  for (const auto& label : task.labels().labels()) {
    if (label.key() == kPoolLabel) {
      known.pool_labels.push_back(label.value());
    } else {
      labels.emplace_back(label.key(), label.value());
    }
  }
  if (!labels.empty()) known.labels = label_sets_.share(std::move(labels));
  return known;
}

void TaskList::add(const mesos::Task& task, bool reachable) {
  KnownTask known = describe(task);
  known.reachable = reachable;
  const TaskKey key = key_of(task);
  const auto former = tasks_.find(key);
  if (former != tasks_.end() && former->second.agent_id == known.agent_id) {
    // It is the same task, unless the known one ended during an outage and this one has taken its id.
    const auto last = ended_.empty() ? ended_.end() : ended_.find({key, known.agent_id});
    if (last == ended_.end() || last->second.time <= former->second.started) {
      known.started = former->second.started;
      known.group = former->second.group;
    }
  } else if (former != tasks_.end() && !former->second.pool_labels.empty()) {
    // A new master lets a framework reuse the id of a task on an awaited agent. That task may still hold its
    // shares, so it stays under "TASK/AGENT". Mesos allows no slash in a task's own id.
    KnownTask displaced = former->second;
    displaced.missing_since = std::min(displaced.missing_since, now_);
    put({key.first, key.second + '/' + former->second.agent_id}, std::move(displaced));
  }
  if (watcher_) watcher_->task_listed(key, known);
  if (known.started == Time()) {
    const double first =
        task.statuses().empty() ? 0 : task.statuses(0).timestamp();  // an executor may set none
    known.started = first > 0 ? Time(from_seconds(first)) : now_;
    if (now_ != Time()) known.started = std::min(known.started, now_);
  }
  put(key, std::move(known));
}

void TaskList::put(const TaskKey& key, KnownTask task) {
  const auto [entry, fresh] = tasks_.try_emplace(key);
  entry->second.listed_in = task.listed_in = snapshots_;
  if (!fresh && entry->second == task) return;
  const KnownTask former = std::exchange(entry->second, std::move(task));
  if (entry->second.end_unconfirmed && !former.end_unconfirmed) unconfirmed_[key] = Time::max();
  if (fresh || former.agent_id != entry->second.agent_id) {
    if (!fresh) leave_agent(*entry, former.agent_id);
    by_agent_[entry->second.agent_id].push_back(&*entry);
  }
  count(entry->first, entry->second, 1);
  if (!fresh) count(entry->first, former, -1);
}

void TaskList::set_reachable(const TaskKey& key, bool reachable) {
  const auto entry = tasks_.find(key);
  if (entry == tasks_.end() || entry->second.reachable == reachable) return;
  KnownTask task = entry->second;
  task.reachable = reachable;
  put(key, std::move(task));
}

void TaskList::end(const TaskKey& key, mesos::TaskState state, bool unconfirmed) {
  if (const auto entry = tasks_.find(key); entry != tasks_.end()) end(entry, state, unconfirmed);
}

void TaskList::end(Iterator task, std::optional<mesos::TaskState> state, bool unconfirmed) {
  if (!unconfirmed || task->second.pool_labels.empty()) return erase(task, state);
  if (observer_ && !task->second.end_unconfirmed)
    observer_->task_ended(task->first, task->second, state, true);
  KnownTask kept = task->second;
  kept.reachable = false;
  kept.end_unconfirmed = true;
  put(task->first, std::move(kept));
}

void TaskList::erase_framework(const std::string& framework_id) {
  auto entry = tasks_.lower_bound({framework_id, ""});
  while (entry != tasks_.end() && entry->first.first == framework_id) end(entry++, std::nullopt, true);
}

void TaskList::expire_unconfirmed() {
  if (unconfirmed_.empty() || now_ < next_expiry_) return;
  next_expiry_ = now_ + std::chrono::seconds(1);
  std::erase_if(unconfirmed_, [&](const auto& entry) {
    const KnownTask* task = find_in(tasks_, entry.first);
    return !task || !task->end_unconfirmed;
  });
  for (auto& [key, since] : unconfirmed_) {
    const auto task = tasks_.find(key);
    // Mesos tells whether an agent is connected only of one that is not deactivated.
    const KnownAgent* agent = view_.agent(task->second.agent_id);
    since = agent && (agent->active() || agent->use().deactivated()) ? std::min(since, now_) : Time::max();
    if (since <= now_ - kUnconfirmedEndWait) erase(task, mesos::TASK_KILLED);
  }
}

bool TaskList::has_framework(const std::string& framework_id) const {
  const auto entry = tasks_.lower_bound({framework_id, ""});
  return entry != tasks_.end() && entry->first.first == framework_id;
}

std::vector<const TaskList::Entry*> TaskList::of_framework(const std::string& framework_id) const {
  std::vector<const Entry*> found;
  for (auto entry = tasks_.lower_bound({framework_id, ""});
       entry != tasks_.end() && entry->first.first == framework_id; ++entry) {
    found.push_back(&*entry);
  }
  return found;
}

const std::vector<const TaskList::Entry*>& TaskList::on_agent(std::string_view agent_id) const {
  static const std::vector<const Entry*> kNone;
  const auto* found = find_in(by_agent_, agent_id);
  return found ? *found : kNone;
}

void TaskList::leave_agent(const Entry& task, const std::string& agent_id) {
  const auto others = by_agent_.find(agent_id);
  std::erase(others->second, &task);
  if (others->second.empty()) by_agent_.erase(others);
}

Job TaskList::note_registry(std::set<std::string> gone, std::set<std::string> listed, Time now) {
  const auto judge = [&](Iterator entry) {
    const KnownTask& task = entry->second;
    if (gone.contains(task.agent_id) ||
        (task.missing_since < now - kLongestUnlistedAbsence && !listed.contains(task.agent_id)))
      erase(entry);
  };
  co_yield visit_in_steps(tasks_, judge);
}

void TaskList::count(const TaskKey& key, const KnownTask& task, int sign) {
  if ((!task.reachable || task.missing()) && (lost_agents_[task.agent_id] += sign) == 0) {
    lost_agents_.erase(task.agent_id);
  }
  if (observer_) observer_->task_counted(key, task, sign);
}

void TaskList::erase(Iterator task, std::optional<mesos::TaskState> state) {
  if (observer_) observer_->task_ended(task->first, task->second, state, false);
  count(task->first, task->second, -1);
  if (watcher_) watcher_->task_gone(task->first, task->second);
  leave_agent(*task, task->second.agent_id);
  tasks_.erase(task);
}

}  // namespace mpp
