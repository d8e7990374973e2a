#include "tests/unit/policy/simulation/agents.h"

#include <algorithm>

#include "policy/mesos/roles.h"
#include "policy/text/by_name.h"

namespace mpp::simulation {
namespace {

using Status = mesos::TaskStatus;

bool is_partition_aware(const mesos::FrameworkInfo& framework) {
  return has_capability(framework, mesos::FrameworkInfo::Capability::PARTITION_AWARE);
}

Status status_of(const std::string& task_id, const std::string& agent_id, mesos::TaskState state,
                 Status::Source source, Time now) {
  Status status;
  status.mutable_task_id()->set_value(task_id);
  if (!agent_id.empty()) status.mutable_agent_id()->set_value(agent_id);
  status.set_state(state);
  status.set_source(source);
  status.set_timestamp(to_seconds(now.time_since_epoch()));
  return status;
}

mesos::Event update_event(const Status& status) {
  mesos::Event event;
  event.set_type(mesos::Event::UPDATE);
  *event.mutable_update()->mutable_status() = status;
  return event;
}

}  // namespace

// A task's name is the number of seconds for which it runs, or 0 for ever.
const Task& Agents::launch(const Use& use, const mesos::TaskInfo& info) {
  const std::string& id = info.task_id().value();
  Task& task = cluster_.tasks[id] = {use};
  task.info.set_name(info.name());
  *task.info.mutable_task_id() = info.task_id();
  *task.info.mutable_framework_id() = use.framework.id();
  *task.info.mutable_agent_id() = info.agent_id();
  if (info.has_labels()) *task.info.mutable_labels() = info.labels();
  task.info.set_state(mesos::TASK_STAGING);
  use.describe(*task.info.mutable_resources());
  if (info.has_executor()) {
    *task.info.mutable_executor_id() = info.executor().executor_id();
    const auto [entry, fresh] = cluster_.executors.try_emplace({use.framework_id(), use.agent});
    Executor& executor = entry->second;
    if (fresh) {
      executor = {{use.framework, use.agent, use.role, kExecutorCpus, kExecutorCpus * kMemoryPerCpu},
                  info.executor()};
      *executor.info.mutable_framework_id() = use.framework.id();
      executor.info.clear_resources();
      executor.describe(*executor.info.mutable_resources());
      executor.follows_exit = exits_[entry->first] > timeline_.now() - 4s;
    }
    executor.exit_timer.reset();
  }
  publish(task.info, true);
  timeline_.after(timeline_.between(10ms, 300ms), [this, id] { update(id, mesos::TASK_RUNNING); });
  if (const int seconds = std::stoi(info.name()))
    timeline_.after(seconds * 1s, [this, id] { update(id, mesos::TASK_FINISHED); });
  return task;
}

void Agents::kill(const std::string& framework, const std::string& task_id) {
  Task* task = find_in(cluster_.tasks, task_id);
  if (!task || !is_known(*task)) {
    mesos::FrameworkInfo info = task ? task->framework : mesos::FrameworkInfo();
    info.mutable_id()->set_value(framework);
    mesos::Call::Reconcile unknown;
    unknown.add_tasks()->mutable_task_id()->set_value(task_id);
    return reconcile(info, unknown);
  }
  if (!task->runs() || task->killed) return;
  outlets_.on_kill(*task);
  end_soon(*task);
}

void Agents::shut_down(const Cluster::ExecutorKey& executor) {
  for (const auto& [id, task] : cluster_.tasks) {
    if (task.info.has_executor_id() && executor == std::pair(task.framework_id(), task.agent) &&
        is_known(task))
      kill(executor.first, id);
  }
}

void Agents::end_soon(Task& task) {
  task.killed = true;
  timeline_.after(timeline_.between(10ms, timeline_.pick({200ms, 3000ms})),
                  [this, id = task.id()] { update(id, mesos::TASK_KILLED); });
}

void Agents::reconcile(const mesos::FrameworkInfo& framework, const mesos::Call::Reconcile& reconcile) {
  const std::string& framework_id = framework.id().value();
  const auto tell = [&](const Task& task) {
    const bool settled = task.unacknowledged.empty();
    report(framework_id, task.id(), task.agent,
           settled ? task.info.state() : task.unacknowledged.front().state(), Status::REASON_RECONCILIATION);
  };
  for (const auto& [id, task] : cluster_.tasks) {
    if (reconcile.tasks().empty() && task.framework_id() == framework_id && is_known(task)) tell(task);
  }
  const bool awaits_agents = std::ranges::any_of(
      cluster_.agents, [](const auto& agent) { return agent.second.state == Agent::State::kAwaited; });
  for (const auto& named : reconcile.tasks()) {
    if (const Task* task = find_in(cluster_.tasks, named.task_id().value()); task && is_known(*task)) {
      tell(*task);
    } else if (!awaits_agents) {
      report(framework_id, named.task_id().value(), named.agent_id().value(),
             is_partition_aware(framework) ? mesos::TASK_UNKNOWN : mesos::TASK_LOST,
             Status::REASON_RECONCILIATION);
    }
  }
}

void Agents::acknowledge(const mesos::Call::Acknowledge& acknowledge) {
  Task* task = find_in(cluster_.tasks, acknowledge.task_id().value());
  if (!task || !is_known(*task) || task->unacknowledged.empty() ||
      task->unacknowledged.front().uuid() != acknowledge.uuid()) {
    return;
  }
  task->unacknowledged.pop_front();
  if (task->runs() || !task->unacknowledged.empty()) return forward_update(*task);
  keep_completed(task->info);
  cluster_.tasks.erase(acknowledge.task_id().value());
}

void Agents::keep_completed(const mesos::Task& task) {
  constexpr std::size_t kMostCompleted = 10;
  completed_.push_back(task);
  if (completed_.size() > kMostCompleted) completed_.pop_front();
}

void Agents::update(const std::string& task_id, mesos::TaskState state) {
  Task* task = find_in(cluster_.tasks, task_id);
  if (!task || !task->runs()) return;
  timeline_.trace([&] { return "agent: " + task_id + " is " + mesos::TaskState_Name(state); });
  task->info.set_state(state);
  Status& status = *task->info.add_statuses() =
      status_of(task_id, task->agent, state, Status::SOURCE_EXECUTOR, timeline_.now());
  status.set_uuid(std::string(15, '\x44') + static_cast<char>(state));
  task->unacknowledged.push_back(status);
  if (is_known(*task)) publish(task->info, false);
  if (task->unacknowledged.size() == 1) forward_update(*task);
  if (!task->runs()) exit_if_idle({task->framework_id(), task->agent});

  const auto resend = [this, task_id, state](const auto& again) -> void {
    const Task* same = find_in(cluster_.tasks, task_id);
    if (!same || std::ranges::count(same->unacknowledged, state, &Status::state) == 0) return;
    forward_update(*same);
    timeline_.after(10s, [again] { again(again); });
  };
  timeline_.after(10s, [resend] { resend(resend); });
}

void Agents::exit_if_idle(const Cluster::ExecutorKey& key) {
  Executor* executor = find_in(cluster_.executors, key);
  const auto runs_on_it = [&](const auto& task) {
    return task.second.runs() && key == std::pair(task.second.framework_id(), task.second.agent);
  };
  if (!executor || std::ranges::any_of(cluster_.tasks, runs_on_it)) return;
  executor->exit_timer = std::make_shared<bool>();
  timeline_.after(timeline_.between(0ms, 3000ms), executor->exit_timer, [this, key] {
    timeline_.trace([&] { return "agent: the executor of " + key.first + " on " + key.second + " exits"; });
    const Executor gone = cluster_.executors.extract(key).mapped();
    exits_[key] = timeline_.now();
    mesos::Event event;
    event.set_type(mesos::Event::FAILURE);
    event.mutable_failure()->mutable_agent_id()->set_value(gone.agent);
    *event.mutable_failure()->mutable_executor_id() = gone.info.executor_id();
    if (is_known(gone)) outlets_.send(key.first, event);
  });
}

void Agents::publish(const mesos::Task& task, bool added) const {
  mesos::OperatorEvent event;
  event.set_type(added ? mesos::OperatorEvent::TASK_ADDED : mesos::OperatorEvent::TASK_UPDATED);
  if (added) {
    *event.mutable_task_added()->mutable_task() = task;
  } else {
    *event.mutable_task_updated()->mutable_framework_id() = task.framework_id();
    *event.mutable_task_updated()->mutable_status() = *task.statuses().rbegin();
    event.mutable_task_updated()->set_state(task.state());
  }
  outlets_.publish(event);
}

void Agents::forward_update(const Task& task) const {
  if (is_known(task) && !task.unacknowledged.empty())
    outlets_.send(task.framework_id(), update_event(task.unacknowledged.front()));
}

void Agents::report(const std::string& framework, const std::string& task_id, const std::string& agent_id,
                    mesos::TaskState state, Status::Reason reason) const {
  Status status = status_of(task_id, agent_id, state, Status::SOURCE_MASTER, timeline_.now());
  status.set_reason(reason);
  outlets_.send(framework, update_event(status));
}

void Agents::update_framework(const mesos::FrameworkInfo& framework) {
  const auto update_use = [&](Use& use) {
    if (use.framework_id() == framework.id().value() && is_known(use)) use.framework = framework;
  };
  for (auto& [id, task] : cluster_.tasks) update_use(task);
  for (auto& [key, executor] : cluster_.executors) update_use(executor);
}

void Agents::resend_updates(const std::string& framework) const {
  for (const auto& [id, task] : cluster_.tasks) {
    if (task.framework_id() == framework) forward_update(task);
  }
}

// The tasks run on. No operator event tells of the agent itself.
void Agents::mark_unreachable(Agent& agent, int release) {
  agent.state = Agent::State::kUnreachable;
  marked_unreachable_.insert(agent.id());
  for (const auto& [id, task] : cluster_.tasks) {
    if (task.agent != agent.id() || !task.runs()) continue;
    const bool aware = is_partition_aware(task.framework);
    mesos::Task listed = task.info;
    listed.set_state(aware ? mesos::TASK_UNREACHABLE : mesos::TASK_LOST);
    Status& status = *listed.add_statuses() =
        status_of(id, agent.id(), listed.state(), Status::SOURCE_MASTER, timeline_.now());
    status.set_reason(Status::REASON_AGENT_REMOVED);
    status.mutable_unreachable_time();
    publish(listed, false);
    outlets_.send(task.framework_id(), update_event(status));
    aware || release >= 10500 ? void(unreachable_[id] = listed) : keep_completed(listed);
  }
}

void Agents::admit(Agent& agent, int release) {
  const bool was_unreachable =
      std::exchange(agent.state, Agent::State::kRegistered) == Agent::State::kUnreachable;
  if (was_unreachable) agent.reachable_since = timeline_.now();
  const bool marked = marked_unreachable_.erase(agent.id()) > 0;
  std::erase_if(unreachable_, [&](const auto& task) { return task.second.agent_id().value() == agent.id(); });
  // Mesos 1.4 shuts down the frameworks whose tasks it has called lost.
  const auto is_shut_down = [&](const auto& entry) {
    const Use& use = entry.second;
    return marked && release < 10500 && use.agent == agent.id() && !is_partition_aware(use.framework);
  };
  std::erase_if(cluster_.tasks, is_shut_down);
  std::erase_if(cluster_.executors, is_shut_down);
  for (const auto& [id, task] : cluster_.tasks) {
    if (task.agent != agent.id()) continue;
    publish(task.info, true);
    if (was_unreachable && release >= 10500)
      report(task.framework_id(), id, agent.id(), task.info.state(), Status::REASON_AGENT_REREGISTERED);
    forward_update(task);
  }
}

void Agents::fail_over() {
  for (auto& [id, agent] : cluster_.agents) {
    if (agent.registered()) agent.state = Agent::State::kAwaited;
  }
  completed_.clear();
  unreachable_.clear();
  marked_unreachable_.clear();
}

void Agents::describe(const Agent& agent, mesos::OperatorResponse::GetAgents::Agent& out) const {
  *out.mutable_agent_info() = agent.info;
  out.set_active(true);
  out.set_version("1.4.0");
  int unreserved = agent.cpus;
  for (const auto& [role, reserved] : agent.reserved) {
    add_reserved(*out.mutable_total_resources(), reserved, role, false);
    for (const auto& [principal, cpus] : reserved) unreserved -= cpus;
  }
  add_resources(*out.mutable_total_resources(), unreserved, (agent.cpus + 1) * kMemoryPerCpu);
  for (const Use* use : cluster_.uses()) {
    if (use->agent == agent.id()) use->describe(*out.mutable_allocated_resources());
  }
}

void Agents::list(mesos::OperatorResponse::GetState& state) const {
  for (const auto& [id, agent] : cluster_.agents) {
    if (agent.registered()) describe(agent, *state.mutable_get_agents()->add_agents());
    if (agent.state == Agent::State::kAwaited)
      *state.mutable_get_agents()->add_recovered_agents() = agent.info;
  }
  auto& tasks = *state.mutable_get_tasks();
  for (const auto& [id, task] : cluster_.tasks) {
    if (is_known(task)) *tasks.add_tasks() = task.info;
  }
  for (const auto& [id, task] : unreachable_) {
    if (cluster_.tasks.contains(id)) *tasks.add_unreachable_tasks() = task;
  }
  tasks.mutable_completed_tasks()->Assign(completed_.begin(), completed_.end());
  auto& executors = *state.mutable_get_executors();
  for (const auto& [key, executor] : cluster_.executors) {
    if (!is_known(executor)) continue;
    auto& out = *executors.add_executors();
    *out.mutable_executor_info() = executor.info;
    out.mutable_agent_id()->set_value(executor.agent);
  }
}

}  // namespace mpp::simulation
