#include "policy/ending/first_known.h"

#include "policy/archived_messages.h"

namespace mpp {
namespace {

constexpr std::string_view kKnownTaskKeys = "task-since/";
constexpr std::string_view kKnownExecutorKeys = "executor-since/";
// Shorter tasks cost no write. After a crash, their first status tells their time well enough.
constexpr std::chrono::seconds kUnsavedTime{1};
constexpr int kKnownPerTick = 500;

}  // namespace

FirstKnown::FirstKnown(const EndingSurroundings& around, const Archived& archived) : around_(around) {
  const auto take_task = [&](std::string_view name, FirstKnownRecord record) {
    restored_[split_key(name)] = std::move(record);
  };
  const auto take_executor = [&](std::string_view name, const FirstKnownRecord& record) {
    const auto [framework, rest] = split_key(name);
    const auto [agent, id] = split_key(rest);
    executors_[{framework, agent, id}] = from_stored(record.time());
  };
  read_archived<FirstKnownRecord>(archived, kKnownTaskKeys, take_task);
  read_archived<FirstKnownRecord>(archived, kKnownExecutorKeys, take_executor);
}

std::optional<Time> FirstKnown::executor(const ExecutorKey& key) const {
  if (const Time* stored = find_in(executors_, key)) return *stored;
  const KnownExecutor* known = around_.ledgers.executors.find(key);
  return known && known->launched != Time() ? std::optional(known->launched) : std::nullopt;
}

void FirstKnown::on_new(const TaskKey& key, KnownTask& task) {
  if (auto stored = restored_.extract(key);
      stored && task.started == Time() && stored.mapped().agent_id() == task.agent_id) {
    task.started = from_stored(stored.mapped().time());
    task.group = stored.mapped().group();
  } else if (around_.frameworks.record(key.first)) {
    unsaved_.emplace_back(now_ + kUnsavedTime, key);
  } else {
    bypassing_.insert(key.first);
  }
}

void FirstKnown::on_completed(const TaskKey& key, const std::string& agent, Time end) {
  const FirstKnownRecord* stored = find_in(restored_, key);
  if (stored && stored->agent_id() == agent && from_stored(stored->time()) < end) forget(key);
}

void FirstKnown::forget(const TaskKey& key) {
  around_.archive.erase(archive_key(kKnownTaskKeys, {key.first, key.second}));
  restored_.erase(key);
}

void FirstKnown::save(const TaskList::Entry& task) {
  const auto& [key, known] = task;
  FirstKnownRecord record;
  if (!known.executor_id.empty()) {
    // A launch by the proxy tells an executor from an earlier one with the same id.
    const ExecutorKey own{key.first, known.agent_id, known.executor_id};
    const KnownExecutor* executor = around_.ledgers.executors.find(own);
    const bool launched = executor && executor->stored && executor->launched != Time();
    Time& since = executors_.try_emplace(own, Time::max()).first->second;
    since = launched ? executor->launched : std::min(since, known.started);
    record.set_time(to_stored(since));
    around_.archive.put(archive_key(kKnownExecutorKeys, {own.framework, own.agent, own.id}),
                        record.SerializeAsString());
  }
  record.set_agent_id(known.agent_id);
  record.set_time(to_stored(known.started));
  if (!known.group.empty()) record.set_group(known.group);
  around_.archive.put(archive_key(kKnownTaskKeys, {key.first, key.second}), record.SerializeAsString());
}

void FirstKnown::tick(Time now) {
  now_ = now;
  const auto& tasks = around_.ledgers.view.tasks().all();
  int budget = kKnownPerTick;
  for (; budget > 0 && !unsaved_.empty() && unsaved_.front().first <= now; --budget, unsaved_.pop_front()) {
    if (const auto task = tasks.find(unsaved_.front().second); task != tasks.end()) save(*task);
  }
  if (!around_.ledgers.view.complete()) return;
  // These ended while the proxy was down.
  for (; budget > 0 && !restored_.empty(); --budget) forget(TaskKey(restored_.begin()->first));
  if (now >= next_tidy_) tidy(now);
}

void FirstKnown::tidy(Time now) {
  next_tidy_ = now + kUnsavedTime;
  const TaskList& tasks = around_.ledgers.view.tasks();
  std::erase_if(bypassing_, [&](const std::string& framework) {
    if (!around_.frameworks.record(framework)) return !tasks.has_framework(framework);
    for (const TaskList::Entry* task : tasks.of_framework(framework)) unsaved_.emplace_back(now, task->first);
    return true;
  });

  auto entry = executors_.lower_bound(tidied_);
  for (int budget = kKnownPerTick; budget > 0 && entry != executors_.end(); --budget) {
    const auto& [framework, agent, id] = entry->first;
    const KnownExecutor* known = around_.ledgers.executors.find(framework, agent, id);
    const bool runs = known && known->runs();
    if (!runs) around_.archive.erase(archive_key(kKnownExecutorKeys, {framework, agent, id}));
    entry = runs ? std::next(entry) : executors_.erase(entry);
  }
  tidied_ = entry == executors_.end() ? ExecutorKey() : entry->first;
}

}  // namespace mpp
