// Tasks, from their launch to the acknowledgement of their last status.

#include <algorithm>

#include "policy/text/by_name.h"
#include "tests/unit/policy/simulation/master.h"

namespace mpp::simulation {

void Master::refuse(const Allocator::Offer& rest, const mesos::Filters& filters) {
  if (filters.refuse_seconds() > 0)
    allocator_.refuse(rest, std::max(from_seconds(filters.refuse_seconds()), allocation_interval_));
}

void Master::on_accept(const Framework& framework, const mesos::Call::Accept& accept) {
  Allocator::Offer rest;
  bool valid = true;
  for (const mesos::OfferID& id : accept.offer_ids()) {
    const auto offer = allocator_.offers().extract(id.value());
    valid = valid && !offer.empty();
    if (!valid) continue;
    const Allocator::Offer& one = offer.mapped();
    rest = {one.framework, one.role, one.agent, rest.cpus + one.cpus, rest.memory + one.memory};
  }
  for (const mesos::Offer::Operation& operation : accept.operations()) {
    for (const mesos::TaskInfo& task : operation.launch().task_infos()) {
      const std::string& id = task.task_id().value();
      if (cluster_.tasks.contains(id)) throw BrokenPromise("task " + id + " is launched twice");
      if (!valid) {
        report(framework, id, task.agent_id().value(), mesos::TASK_LOST,
               mesos::TaskStatus::REASON_INVALID_OFFERS);
        continue;
      }
      const auto is_of_other_role = [&](const mesos::Resource& resource) {
        return resource.has_allocation_info() && resource.allocation_info().role() != rest.role;
      };
      rest.cpus -= cpus_of(task.resources());
      rest.memory -= cpus_of(task.resources()) * kMemoryPerCpu;
      if (rest.cpus < 0 || rest.memory < 0 || std::ranges::any_of(task.resources(), is_of_other_role))
        throw BrokenPromise("task " + id + " does not fit the real offer");
      launch(framework, task, rest.role);
    }
  }
  if (valid) refuse(rest, accept.filters());
}

// A task's command is the number of seconds for which it runs, or 0 for ever.
void Master::launch(const Framework& framework, const mesos::TaskInfo& info, const std::string& role) {
  const std::string& id = info.task_id().value();
  Task& task = cluster_.tasks[id] = {{}, framework.info, timeline_.now()};
  task.info.set_name(info.name());
  *task.info.mutable_task_id() = info.task_id();
  *task.info.mutable_framework_id() = framework.info.id();
  *task.info.mutable_agent_id() = info.agent_id();
  if (info.has_labels()) *task.info.mutable_labels() = info.labels();
  task.info.set_state(mesos::TASK_STAGING);
  const int cpus = cpus_of(info.resources());
  add_resources(*task.info.mutable_resources(), cpus, cpus * kMemoryPerCpu, role);
  observer_.on_launch(task);
  publish_task(task, true);
  timeline_.after(timeline_.between(10ms, 300ms), [this, id] { update(id, mesos::TASK_RUNNING); });
  if (const int seconds = std::stoi(info.command().value()))
    timeline_.after(seconds * 1s, [this, id] { update(id, mesos::TASK_FINISHED); });
}

void Master::on_kill(const Framework& framework, const std::string& task_id) {
  Task* task = find_in(cluster_.tasks, task_id);
  if (!task || !knows(*task)) {
    mesos::Call::Reconcile unknown;
    unknown.add_tasks()->mutable_task_id()->set_value(task_id);
    return on_reconcile(framework, unknown);
  }
  if (!task->runs() || std::exchange(task->killed, true)) return;
  observer_.on_kill(*task);
  timeline_.after(timeline_.between(10ms, timeline_.pick({200ms, 3000ms})),
                  [this, task_id] { update(task_id, mesos::TASK_KILLED); });
}

void Master::on_reconcile(const Framework& framework, const mesos::Call::Reconcile& reconcile) {
  constexpr auto kReason = mesos::TaskStatus::REASON_RECONCILIATION;
  const auto tell = [&](const Task& task) {
    const bool settled = task.unacknowledged.empty();
    report(framework, task.id(), task.agent(),
           settled ? task.info.state() : task.unacknowledged.front().state(), kReason);
  };
  for (const auto& [id, task] : cluster_.tasks) {
    if (reconcile.tasks().empty() && task.framework_id() == framework.info.id().value() && knows(task))
      tell(task);
  }
  const bool awaits_agents =
      std::ranges::any_of(cluster_.agents, [](const auto& agent) { return !agent.second.registered; });
  for (const auto& named : reconcile.tasks()) {
    if (const Task* task = find_in(cluster_.tasks, named.task_id().value()); task && knows(*task)) {
      tell(*task);
    } else if (!awaits_agents) {
      report(framework, named.task_id().value(), named.agent_id().value(), mesos::TASK_LOST, kReason);
    }
  }
}

void Master::on_acknowledge(const mesos::Call::Acknowledge& acknowledge) {
  Task* task = find_in(cluster_.tasks, acknowledge.task_id().value());
  if (!task || !knows(*task) || task->unacknowledged.empty() ||
      task->unacknowledged.front().uuid() != acknowledge.uuid()) {
    return;
  }
  task->unacknowledged.pop_front();
  if (task->runs() || !task->unacknowledged.empty()) return forward_update(*task);
  constexpr std::size_t kMostCompleted = 10;
  completed_.push_back(task->info);
  if (completed_.size() > kMostCompleted) completed_.pop_front();
  cluster_.tasks.erase(acknowledge.task_id().value());
}

void Master::update(const std::string& task_id, mesos::TaskState state) {
  Task* task = find_in(cluster_.tasks, task_id);
  if (!task || !task->runs()) return;
  timeline_.trace([&] { return "agent: " + task_id + " is " + mesos::TaskState_Name(state); });
  task->info.set_state(state);
  mesos::TaskStatus& status = *task->info.add_statuses();
  *status.mutable_task_id() = task->info.task_id();
  *status.mutable_agent_id() = task->info.agent_id();
  status.set_state(state);
  status.set_source(mesos::TaskStatus::SOURCE_EXECUTOR);
  status.set_timestamp(to_seconds(timeline_.now().time_since_epoch()));
  status.set_uuid(std::string(15, '\x44') + static_cast<char>(state));
  task->unacknowledged.push_back(status);
  if (knows(*task)) publish_task(*task, false);
  if (task->unacknowledged.size() == 1) forward_update(*task);

  const auto resend = [this, task_id, state](const auto& again) -> void {
    const Task* same = find_in(cluster_.tasks, task_id);
    if (!same || std::ranges::count(same->unacknowledged, state, &mesos::TaskStatus::state) == 0) return;
    forward_update(*same);
    timeline_.after(10s, [again] { again(again); });
  };
  timeline_.after(10s, [resend] { resend(resend); });
}

void Master::publish_task(const Task& task, bool added) {
  mesos::OperatorEvent event;
  event.set_type(added ? mesos::OperatorEvent::TASK_ADDED : mesos::OperatorEvent::TASK_UPDATED);
  if (added) {
    *event.mutable_task_added()->mutable_task() = task.info;
  } else {
    *event.mutable_task_updated()->mutable_framework_id() = task.info.framework_id();
    *event.mutable_task_updated()->mutable_status() = *task.info.statuses().rbegin();
    event.mutable_task_updated()->set_state(task.info.state());
  }
  publish(event);
}

void Master::forward_update(const Task& task) {
  const Framework* framework = find_in(frameworks_, task.framework_id());
  if (!framework || !knows(task) || task.unacknowledged.empty()) return;
  mesos::Event event;
  event.set_type(mesos::Event::UPDATE);
  *event.mutable_update()->mutable_status() = task.unacknowledged.front();
  send(framework->stream, event);
}

// An update of the master's own, which is neither acknowledged nor sent again.
void Master::report(const Framework& framework, const std::string& task_id, const std::string& agent_id,
                    mesos::TaskState state, mesos::TaskStatus::Reason reason) {
  mesos::Event event;
  event.set_type(mesos::Event::UPDATE);
  mesos::TaskStatus& status = *event.mutable_update()->mutable_status();
  status.mutable_task_id()->set_value(task_id);
  if (!agent_id.empty()) status.mutable_agent_id()->set_value(agent_id);
  status.set_state(state);
  status.set_source(mesos::TaskStatus::SOURCE_MASTER);
  status.set_reason(reason);
  send(framework.stream, event);
}

}  // namespace mpp::simulation
