#include "policy/ending/own_kills.h"

#include <algorithm>

#include "policy/archived_messages.h"
#include "policy/mesos/tasks.h"

namespace mpp {
namespace {

constexpr std::string_view kEndKeys = "ending/";
// The wait before a KILL or a SHUTDOWN is repeated. A KILL's grows to ten times as long.
constexpr std::chrono::seconds kKillGap{3};
constexpr int kMostShutdowns = 5;
// How often a mark is looked at whose KILL cannot go out.
constexpr std::chrono::milliseconds kBlockedGap{500};
// An agent repeats an update, and a master answers reconciliation, for a while after a task's end.
constexpr std::chrono::minutes kEndMemory{10};
constexpr int kMarksPerTick = 1000;

bool may_lapse(const EndRecord& record) { return !record.sent() && record.reason() != EndRecord::EVICT; }

// How long a decision holds without a KILL. The two keys that are worked out afresh need hardly any time. The
// launch that a reclaim pays for is not made again, so that decision outlasts a restart.
bool has_lapsed(const EndRecord& record, Time now) {
  const std::chrono::seconds life{record.reason() == EndRecord::RECLAIM ? 60 : 2};
  return may_lapse(record) && now - from_stored(record.decided()) > life;
}

}  // namespace

std::string_view name_of(EndRecord::Reason reason) {
  constexpr std::string_view kNames[] = {"max_run_time", "reclaim", "evict_after", "evict"};
  return kNames[reason - EndRecord::MAX_RUN_TIME];
}

std::string ended_by(const Entry& entry, const std::string& why) {
  return std::string("Ended by ") + kind_of(entry) + ' ' + words::quote(entry.name) + ": " + why +
         (entry.message.empty() ? "" : ". " + entry.message);
}

OwnKills::OwnKills(const EndingSurroundings& around, StreamNews& news, FirstKnown& first_known,
                   const Archived& archived)
    : around_(around), news_(news), first_known_(first_known) {
  read_archived<EndRecord>(archived, kEndKeys, [&](std::string_view name, EndRecord record) {
    look_again(*marks_.emplace(split_key(name), Mark{std::move(record), true}).first, Time());
  });
}

bool OwnKills::can_end(const TaskUnit& unit) const {
  const auto is_in_reach = [&](const TaskList::Entry* task) {
    return task->second.reachable && !task->second.missing();
  };
  return around_.ledgers.view.complete() && around_.is_present(unit.front()->first.first) &&
         std::ranges::all_of(unit, is_in_reach);
}

bool OwnKills::is_ending(const TaskKey& task) const {
  const Mark* mark = find_in(marks_, task);
  return (mark && !mark->record.has_over()) || news_.is_over(task);
}

TaskUnit OwnKills::ending_tasks() const {
  const auto& all = around_.ledgers.view.tasks().all();
  TaskUnit tasks;
  for (const auto& [key, mark] : marks_) {
    const auto task = all.find(key);
    if (task != all.end() && is_ending(key) && can_end({&*task})) tasks.push_back(&*task);
  }
  return tasks;
}

bool OwnKills::is_under_way(const Cause& cause) const {
  const auto awaits_end = [&](const auto& mark) {
    const EndRecord& record = mark.second.record;
    if (record.has_over() || record.reason() != cause.second || record.entry() != cause.first) return false;
    const TaskList::Entry* task = marked_task(mark);
    return !task || task->second.reachable;  // an unreachable one may never end, and no longer counts as use
  };
  const auto awaits_shutdown = [&](const auto& entry) {
    return entry.second.cause == cause && around_.is_present(entry.first.framework);
  };
  return std::ranges::any_of(marks_, awaits_end) || std::ranges::any_of(shutdowns_, awaits_shutdown);
}

bool OwnKills::awaits_executor_on(std::string_view agent) const {
  const auto has_just_ended = [&](const auto& mark) {
    const EndRecord& record = mark.second.record;
    return record.agent_id() == agent && record.has_executor_id() && !record.has_over() && !marked_task(mark);
  };
  const auto awaits_shutdown = [&](const auto& entry) {
    return entry.first.agent == agent && around_.is_present(entry.first.framework);
  };
  return std::ranges::any_of(marks_, has_just_ended) || std::ranges::any_of(shutdowns_, awaits_shutdown);
}

void OwnKills::end(const TaskUnit& unit, const EndCause& cause, Time now) {
  for (const TaskList::Entry* task : unit) {
    const auto& [key, known] = *task;
    if (news_.is_over(key)) continue;
    if (const auto former = marks_.find(key); former != marks_.end()) {
      // An order takes the place of a key's decision that might lapse.
      const EndRecord& record = former->second.record;
      if (!record.has_over() && (!may_lapse(record) || cause.reason != EndRecord::EVICT)) continue;
      erase(former);
    }
    first_known_.save(*task);
    Marks::value_type& mark = *marks_.try_emplace(key).first;
    EndRecord& record = mark.second.record;
    record.set_agent_id(known.agent_id);
    if (!known.executor_id.empty()) record.set_executor_id(known.executor_id);
    record.set_started(to_stored(known.started));
    record.set_reason(cause.reason);
    record.set_entry(cause.entry);
    record.set_line(cause.place.line);
    record.set_message(cause.message);
    record.set_decided(to_stored(now));
    store(mark);
    look_again(mark, Time());
  }
}

void OwnKills::withdraw(const std::function<bool(const EndRecord&)>& test) {
  for (auto mark = marks_.begin(); mark != marks_.end();) {
    const EndRecord& record = mark->second.record;
    mark = !record.sent() && !record.has_over() && test(record) ? erase(mark) : std::next(mark);
  }
}

// Null if the view has no task under its key, or another one.
const TaskList::Entry* OwnKills::marked_task(const Marks::value_type& mark) const {
  const auto& tasks = around_.ledgers.view.tasks().all();
  const auto task = tasks.find(mark.first);
  const EndRecord& record = mark.second.record;
  const bool same = task != tasks.end() && task->second.agent_id == record.agent_id() &&
                    to_stored(task->second.started) == record.started() && !news_.is_over(mark.first);
  return same ? &*task : nullptr;
}

std::set<std::string> OwnKills::tick(Time now) {
  now_ = now;
  for (int budget = kMarksPerTick; budget > 0 && !agenda_.empty() && agenda_.begin()->first <= now; --budget)
    review(marks_.find(agenda_.begin()->second));
  std::erase_if(shutdowns_, [&](const auto& entry) {
    const auto& [executor, shutdown] = entry;
    if (!around_.ledgers.view.complete()) return false;
    if (!is_idle(executor)) return true;
    if (now < shutdown.next) return false;
    if (shutdown.sent == kMostShutdowns) return true;
    due_[executor.framework].executors.insert(executor);
    return false;
  });
  std::erase_if(due_, [&](const auto& entry) { return !around_.is_present(entry.first); });
  std::set<std::string> woken;
  for (const auto& entry : due_) woken.insert(entry.first);
  return woken;
}

void OwnKills::review(Marks::iterator mark) {
  const EndRecord& record = mark->second.record;
  const std::string& framework = mark->first.first;
  if (record.has_over()) {
    const bool may_yet_hear =
        !mark->second.told && around_.frameworks.record(framework) && !around_.is_present(framework);
    const Time until = (may_yet_hear ? now_ : from_stored(record.over())) + kEndMemory;
    return now_ < until ? look_again(*mark, until) : void(erase(mark));
  }
  if (!around_.ledgers.view.complete()) return look_again(*mark, now_ + kBlockedGap);
  const TaskList::Entry* task = marked_task(*mark);
  if (!task && (record.sent() || mark->second.restored)) return finish(*mark);
  if (!task || has_lapsed(record, now_)) return void(erase(mark));
  if (can_end({task})) due_[framework].tasks.insert(mark->first.second);
  look_again(*mark, now_ + kBlockedGap);
}

bool OwnKills::next_call(std::string_view framework, mesos::Call& call) {
  const auto found = due_.empty() ? due_.end() : due_.find(framework);  // every call asks
  if (found == due_.end()) return false;
  // What was due at the last tick need not be due now.
  Due& due = found->second;
  bool made = false;
  while (!made && !due.tasks.empty())
    made = make_kill({found->first, due.tasks.extract(due.tasks.begin()).value()}, call);
  while (!made && !due.executors.empty())
    made = make_shutdown(due.executors.extract(due.executors.begin()).value(), call);
  if (due.tasks.empty() && due.executors.empty()) due_.erase(found);
  return made;
}

bool OwnKills::make_kill(const TaskKey& task, mesos::Call& call) {
  const auto mark = marks_.find(task);
  if (mark == marks_.end() || mark->second.record.has_over() || !around_.ledgers.view.complete() ||
      !marked_task(*mark)) {
    return false;
  }
  EndRecord& record = mark->second.record;
  call.set_type(mesos::Call::KILL);
  call.mutable_kill()->mutable_task_id()->set_value(task.second);
  call.mutable_kill()->mutable_agent_id()->set_value(record.agent_id());
  look_again(*mark, now_ + kKillGap * std::min(++mark->second.kills, 10));
  if (record.sent()) return true;

  record.set_sent(true);
  store(*mark);
  Tally& tally = tallies_[{record.entry(), record.reason()}];
  tally = {tally.ended + 1, now_};
  around_.report(Finding::Kind::kTaskEnded, task, {.name = record.entry(), .place = {record.line()}},
                 name_of(record.reason()), record.message());
  return true;
}

bool OwnKills::is_idle(const ExecutorKey& executor) const {
  const auto runs_on_it = [&](const TaskList::Entry* task) {
    return task->second.executor_id == executor.id && task->first.first == executor.framework &&
           !news_.is_over(task->first);
  };
  const KnownExecutor* known = around_.ledgers.executors.find(executor);
  return known && known->runs() && !news_.has_launch_on(executor) &&
         std::ranges::none_of(around_.ledgers.view.tasks().on_agent(executor.agent), runs_on_it);
}

bool OwnKills::make_shutdown(const ExecutorKey& executor, mesos::Call& call) {
  Shutdown* shutdown = find_in(shutdowns_, executor);
  if (!shutdown || !around_.ledgers.view.complete() || !is_idle(executor)) return false;
  ++shutdown->sent;
  shutdown->next = now_ + kKillGap;
  call.set_type(mesos::Call::SHUTDOWN);
  call.mutable_shutdown()->mutable_agent_id()->set_value(executor.agent);
  call.mutable_shutdown()->mutable_executor_id()->set_value(executor.id);
  return true;
}

void OwnKills::on_status(const std::string& framework, mesos::TaskStatus& status) {
  if (!is_terminal(status.state())) return;
  const TaskKey key{framework, status.task_id().value()};
  const bool ran_out = !is_refused_launch(status) && status.state() != mesos::TASK_ERROR &&
                       status.state() != mesos::TASK_LOST;  // a lost task may come back
  news_.on_end(key, status);
  if (!ran_out) return;
  first_known_.forget(key);
  const auto mark = marks_.find(key);
  if (mark == marks_.end()) return;
  if (!mark->second.record.sent() && !mark->second.restored) return void(erase(mark));
  if (status.state() == mesos::TASK_KILLED) status.set_message(mark->second.record.message());
  mark->second.told = true;
  if (!mark->second.record.has_over()) finish(*mark);
}

void OwnKills::on_gone(const TaskKey& task) {
  const auto mark = marks_.find(task);
  if (mark != marks_.end() && !mark->second.record.has_over()) look_again(*mark, Time());
}

void OwnKills::on_accept(const std::string& framework, const mesos::Call::Accept& accept) {
  for (const mesos::Offer::Operation& operation : accept.operations()) {
    if (operation.type() == mesos::Offer::Operation::LAUNCH) {
      for (const mesos::TaskInfo& task : operation.launch().task_infos())
        on_launch(framework, task, task.executor(), {});
    } else if (operation.type() == mesos::Offer::Operation::LAUNCH_GROUP) {
      const auto& tasks = operation.launch_group().task_group().tasks();
      for (const mesos::TaskInfo& task : tasks)
        on_launch(framework, task, operation.launch_group().executor(), tasks[0].task_id().value());
    } else {
      on_operation(framework);
    }
  }
}

void OwnKills::on_launch(const std::string& framework, const mesos::TaskInfo& task,
                         const mesos::ExecutorInfo& executor, const std::string& group) {
  const TaskKey key(framework, task.task_id().value());
  const std::string& executor_id = executor.executor_id().value();
  if (!shutdowns_.empty()) shutdowns_.erase({framework, task.agent_id().value(), executor_id});
  if (const auto mark = marks_.find(key); mark != marks_.end() && mark->second.record.has_over()) erase(mark);
  first_known_.on_launch(key);
  news_.on_launch(key, {task.agent_id().value(), executor_id, group});
  on_operation(framework);
}

void OwnKills::finish(Marks::value_type& mark) {
  EndRecord& record = mark.second.record;
  record.set_over(to_stored(now_));
  store(mark);
  look_again(mark, now_ + kEndMemory);
  if (!record.sent() || !record.has_executor_id()) return;
  // It goes out before the framework can answer the update with a new task for that executor.
  const ExecutorKey executor{mark.first.first, record.agent_id(), record.executor_id()};
  shutdowns_.try_emplace(executor, Shutdown{{record.entry(), record.reason()}});
  due_[mark.first.first].executors.insert(executor);
}

void OwnKills::on_policy(const std::set<Cause>& keys, Time now) {
  const bool reloaded = std::exchange(has_policy_, true);
  // What max_run_time and evict_after decide is worked out again within a moment.
  withdraw([&](const EndRecord& record) {
    if (record.reason() == EndRecord::EVICT) return false;
    return !keys.contains({record.entry(), record.reason()}) ||
           (reloaded && record.reason() != EndRecord::RECLAIM);
  });
  std::erase_if(tallies_, [&](const auto& tally) {
    return !keys.contains(tally.first) && now - tally.second.last > std::chrono::hours(1);
  });
}

void OwnKills::look_again(Marks::value_type& mark, Time when) {
  agenda_.erase({mark.second.next, mark.first});
  agenda_.emplace(mark.second.next = when, mark.first);
}

void OwnKills::store(const Marks::value_type& mark) {
  around_.archive.put(archive_key(kEndKeys, {mark.first.first, mark.first.second}),
                      mark.second.record.SerializeAsString());
}

OwnKills::Marks::iterator OwnKills::erase(Marks::iterator mark) {
  around_.archive.erase(archive_key(kEndKeys, {mark->first.first, mark->first.second}));
  agenda_.erase({mark->second.next, mark->first});
  return marks_.erase(mark);
}

}  // namespace mpp
