#include "policy/cluster/executor_ledger.h"

#include <algorithm>
#include <set>

#include "policy/archived_messages.h"
#include "policy/cluster/task_ledger.h"
#include "policy/mesos/executor_digest.h"

namespace mpp {
namespace {

constexpr std::string_view kExecutorKeys = "executor/";
// An offer that was made before the master saw a launch does not list its executor.
constexpr std::chrono::seconds kExecutorListingDelay{30};
// How long the record of an ended executor is kept if no offer settles the matter. An unreachable agent is
// never offered, and may yet return with the executor running.
constexpr std::chrono::days kEndedRecordLife{14};

std::string executor_record_key(const ExecutorRecord& record) {
  return archive_key(kExecutorKeys, {record.framework_id(), record.agent_id(), record.executor_id()});
}

KnownExecutor executor_named(const ExecutorKey::View& name) {
  const auto& [framework, agent, id] = name;
  KnownExecutor executor;
  executor.record.set_framework_id(std::string(framework));
  executor.record.set_agent_id(std::string(agent));
  executor.record.set_executor_id(std::string(id));
  return executor;
}

}  // namespace

void ExecutorLedger::restore(const Archived& archived) {
  read_archived<ExecutorRecord>(
      archived, kExecutorKeys, [&](std::string_view /*key*/, ExecutorRecord record) {
        Footprint footprint = view_.footprint(record.framework_id(), record.resources());
        put({.record = std::move(record), .footprint = std::move(footprint), .stored = true});
      });
}

const KnownExecutor* ExecutorLedger::find(std::string_view framework, std::string_view agent,
                                          std::string_view id) const {
  return find_in(executors_, Name(framework, agent, id));
}

std::vector<const KnownExecutor*> ExecutorLedger::running_on(std::string_view framework,
                                                             std::string_view agent) const {
  std::vector<const KnownExecutor*> found;
  for (auto entry = executors_.lower_bound(Name(framework, agent, ""));
       entry != executors_.end() && entry->first.framework == framework && entry->first.agent == agent;
       ++entry) {
    if (entry->second.runs()) found.push_back(&entry->second);
  }
  return found;
}

void ExecutorLedger::launched(KnownExecutor executor) {
  executor.stored = true;
  archive_.put(executor_record_key(executor.record), executor.record.SerializeAsString());
  executor.first_tasks = {""};  // until `note_launch` names one
  put(std::move(executor));
}

void ExecutorLedger::note_launch(const TaskKey& task, const std::string& agent, const std::string& executor,
                                 Time now) {
  // If two launches have one task id, a refusal could be of either, so it ends the executor of neither.
  const bool repeated = by_first_task_.erase(task) > 0;
  KnownExecutor* known = executor.empty() ? nullptr : find_in(executors_, Name(task.first, agent, executor));
  if (!known || known->first_tasks.empty()) return;
  if (repeated || now - known->launched > kExecutorListingDelay) return forget_first_tasks(*known);
  std::erase(known->first_tasks, "");
  known->first_tasks.push_back(task.second);
  by_first_task_[task] = {task.first, agent, executor};
}

void ExecutorLedger::launch_refused(const TaskKey& first_task, Time now) {
  const auto key = by_first_task_.extract(first_task);
  KnownExecutor* executor = key ? find_in(executors_, key.mapped()) : nullptr;
  if (executor && std::erase(executor->first_tasks, first_task.second) > 0 && executor->first_tasks.empty())
    set_ended(*executor, now);
}

void ExecutorLedger::forget_first_tasks(KnownExecutor& executor) {
  for (const std::string& task : std::exchange(executor.first_tasks, {})) {
    const auto entry = by_first_task_.find({executor.record.framework_id(), task});
    if (entry != by_first_task_.end() && find_in(executors_, entry->second) == &executor)
      by_first_task_.erase(entry);
  }
}

void ExecutorLedger::ended(const std::string& framework, const std::string& agent, const std::string& id,
                           Time now) {
  KnownExecutor* known = find_in(executors_, Name(framework, agent, id));
  // Even one that was never heard of is noted, since a held offer may still list it.
  set_ended(known ? *known : put(executor_named({framework, agent, id})), now);
}

bool ExecutorLedger::note_offer(const std::string& framework, const mesos::Offer& offer, Time now) {
  const std::string& agent = offer.agent_id().value();
  std::set<std::string_view> listed;
  bool described = true;
  for (const mesos::ExecutorID& id : offer.executor_ids()) {
    listed.insert(id.value());
    const KnownExecutor& executor = note_running({framework, agent, id.value()}, offer.resources(), now);
    if (executor.described() || executor.launched < view_.snapshot_time()) continue;
    described = false;
    last_undescribed_ = std::max(last_undescribed_, executor.launched);
  }
  for (auto entry = executors_.lower_bound(Name(framework, agent, ""));
       entry != executors_.end() && entry->first.framework == framework && entry->first.agent == agent;) {
    const bool gone =
        !listed.contains(entry->first.id) && now - entry->second.launched > kExecutorListingDelay;
    entry = gone ? erase(entry) : std::next(entry);
  }
  return described;
}

void ExecutorLedger::note_task(const mesos::Task& task, Time now) {
  const Name name(task.framework_id().value(), task.agent_id().value(), task.executor_id().value());
  // The operator's stream may lag behind the framework's, which has told of the executor's end.
  if (const KnownExecutor* known = find_in(executors_, name); known && known->stored) return;
  note_running(name, task.resources(), now);
}

KnownExecutor& ExecutorLedger::note_running(const Name& name, const Resources& in_its_role, Time now) {
  KnownExecutor* known = find_in(executors_, name);
  if (known && (known->stored || known->runs())) {
    set_ended(*known, Time::max());
    return *known;
  }
  KnownExecutor executor = executor_named(name);
  executor.footprint.role = view_.footprint(executor.record.framework_id(), in_its_role).role;
  executor.launched = now;
  return put(std::move(executor));
}

Job ExecutorLedger::reset(const Listing& snapshot, Time requested) {
  using Listed = mesos::OperatorResponse::GetExecutors::Executor;
  ++snapshots_;
  just_launched_.clear();
  const auto take = [&](const Listed& running) { take_listed(running, requested); };
  co_yield parse_in_steps<Listed>(snapshot.executors, take);

  const auto end_unlisted = [&](Executors::iterator entry) {
    KnownExecutor& executor = entry->second;
    const bool may_run = !snapshot.has_executors || executor.listed_in == snapshots_ ||
                         view_.awaited_agents().contains(executor.record.agent_id()) ||
                         executor.launched > requested;
    if (!may_run && executor.runs()) {
      executor.launched > requested - kLaunchDelay ? just_launched_.push_back(entry->first)
                                                   : set_ended(executor, requested);
    }
    const Duration life = executor.stored ? Duration(kEndedRecordLife) : Duration(kExecutorListingDelay);
    if (executor.ended < requested - life) erase(entry);
  };
  co_yield visit_in_steps(executors_, end_unlisted);
}

// A snapshot may lack an executor that was launched just before it. That executor has ended only if its agent
// is gone.
void ExecutorLedger::snapshot_taken() {
  for (const ExecutorKey& key : std::exchange(just_launched_, {})) {
    KnownExecutor* executor = view_.agent(key.agent) ? nullptr : find_in(executors_, key);
    if (executor) set_ended(*executor, view_.snapshot_time());
  }
}

void ExecutorLedger::take_listed(const mesos::OperatorResponse::GetExecutors::Executor& running,
                                 Time requested) {
  const mesos::ExecutorInfo& info = running.executor_info();
  const std::string& framework = info.framework_id().value();
  const Name name(framework, running.agent_id().value(), info.executor_id().value());
  KnownExecutor* known = find_in(executors_, name);
  if (known) known->listed_in = snapshots_;
  // A launch or an end since the snapshot was requested is newer than what the snapshot says.
  if (known && (known->runs() ? known->stored && known->launched > requested : known->ended > requested))
    return;
  KnownExecutor executor = known ? *known : executor_named(name);
  if (!executor.stored) *executor.record.mutable_resources() = info.resources();
  executor.record.set_digest(executor_digest(info));
  if (!info.resources().empty() || !known) executor.footprint = view_.footprint(framework, info.resources());
  executor.ended = Time::max();
  executor.is_default = info.type() == mesos::ExecutorInfo::DEFAULT;
  executor.first_tasks.clear();
  executor.listed_in = snapshots_;
  put(std::move(executor));
}

void ExecutorLedger::erase_framework(const std::string& framework) {
  auto entry = executors_.lower_bound(Name(framework, "", ""));
  while (entry != executors_.end() && entry->first.framework == framework) entry = erase(entry);
}

bool ExecutorLedger::any_of(const std::function<bool(const std::string& framework)>& test) const {
  for (auto entry = executors_.begin(); entry != executors_.end();) {
    const std::string& framework = entry->first.framework;
    if (!test(framework)) {
      entry = executors_.lower_bound(Name(framework + '\0', "", ""));
    } else if ((entry++)->second.runs()) {
      return true;
    }
  }
  return false;
}

KnownExecutor& ExecutorLedger::put(KnownExecutor executor) {
  const auto [entry, fresh] = executors_.try_emplace(executor.key());
  KnownExecutor& kept = entry->second;
  if (fresh || kept.runs() != executor.runs() || kept.footprint != executor.footprint) {
    count(executor, 1);
    if (!fresh) count(kept, -1);
  }
  forget_first_tasks(kept);
  return kept = std::move(executor);
}

void ExecutorLedger::set_ended(KnownExecutor& executor, Time ended) {
  if (executor.runs() == (ended == Time::max())) return;
  count(executor, -1);
  executor.ended = ended;
  count(executor, 1);
}

void ExecutorLedger::count(const KnownExecutor& executor, int sign) {
  if (!executor.runs() || executor.footprint.role.empty()) return;
  usage_.count_footprint(executor.record.framework_id(), executor.record.agent_id(), executor.footprint, 0,
                         sign);
  if (on_count) on_count(executor, sign);
}

void ExecutorLedger::count_all_in() const {
  for (const auto& [key, executor] : executors_) {
    if (executor.runs() && !executor.footprint.role.empty()) on_count(executor, 1);
  }
}

ExecutorLedger::Executors::iterator ExecutorLedger::erase(Executors::iterator entry) {
  KnownExecutor& executor = entry->second;
  count(executor, -1);
  if (executor.stored) archive_.erase(executor_record_key(executor.record));
  forget_first_tasks(executor);
  return executors_.erase(entry);
}

}  // namespace mpp
