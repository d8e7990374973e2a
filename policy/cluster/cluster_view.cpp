#include "policy/cluster/cluster_view.h"

#include <algorithm>
#include <set>
#include <unordered_set>

#include "policy/mesos/tasks.h"

namespace mpp {
namespace {

ClusterView::Task task_in_view(const mesos::Task& task) {
  ClusterView::Task seen{.agent_id = task.agent_id().value()};
  for (const auto& label : task.labels().labels()) {
    if (label.key() == kPoolLabel) seen.pool_labels.push_back(label.value());
  }
  return seen;
}

// Without PARTITION_AWARE, a task whose agent was marked gone stays listed as unreachable for ever.
bool is_gone_for_good(const mesos::Task& task) {
  if (task.state() != mesos::TASK_LOST || task.statuses().empty()) return false;
  const mesos::TaskStatus& last = *task.statuses().rbegin();
  return last.reason() == mesos::TaskStatus::REASON_AGENT_REMOVED && !last.has_unreachable_time();
}

ClusterView::TaskKey key_of(const mesos::Task& task) {
  return {task.framework_id().value(), task.task_id().value()};
}

}  // namespace

AgentFacts facts_of(const mesos::AgentInfo& info, const Amounts* totals) {
  return {.id = info.id().value(),
          .hostname = info.hostname(),
          .attributes = &info.attributes(),
          .domain = info.has_domain() ? &info.domain() : nullptr,
          .totals = totals};
}

AgentFacts ClusterView::Agent::facts() const { return facts_of(message.agent_info(), &totals); }

const ClusterView::Agent* ClusterView::agent(std::string_view id) const {
  const auto found = agents_.find(id);
  return found == agents_.end() ? nullptr : &found->second;
}

const ClusterView::FrameworkMessage* ClusterView::framework(std::string_view id) const {
  const auto found = frameworks_.find(id);
  return found == frameworks_.end() ? nullptr : &found->second;
}

void ClusterView::reset(const mesos::OperatorResponse::GetState& state, Time requested) {
  update_agents(state.get_agents());
  reset_all_but_agents(state, requested);
}

void ClusterView::reset_all_but_agents(const mesos::OperatorResponse::GetState& state, Time requested) {
  recovering_ = !state.get_agents().recovered_agents().empty();
  frameworks_.clear();
  for (const auto& framework : state.get_frameworks().frameworks()) {
    frameworks_[framework.framework_info().id().value()] = framework;
  }

  std::set<TaskKey> present;
  const auto& tasks = state.get_tasks();
  for (const auto* list : {&tasks.unreachable_tasks(), &tasks.pending_tasks(), &tasks.tasks()}) {
    for (const mesos::Task& task : *list) {
      // An unreachable task of a framework without PARTITION_AWARE is listed as TASK_LOST.
      if (list == &tasks.unreachable_tasks() ? is_gone_for_good(task) : is_terminal(task.state())) continue;
      put_task(*present.insert(key_of(task)).first, task_in_view(task));
    }
  }
  for (auto task = tasks_.begin(); task != tasks_.end();) {
    task = present.contains(task->first) ? std::next(task) : erase_task(task);
  }
  snapshot_time_ = requested;
  known_ = true;
  in_doubt_ = false;
}

void ClusterView::apply(const mesos::OperatorEvent& event) {
  using Event = mesos::OperatorEvent;
  switch (event.type()) {
    case Event::TASK_ADDED: {
      const mesos::Task& task = event.task_added().task();
      put_task(key_of(task), task_in_view(task));
      return update_task(key_of(task), task.state());
    }
    case Event::TASK_UPDATED: {
      const auto& update = event.task_updated();
      return update_task({update.framework_id().value(), update.status().task_id().value()}, update.state());
    }
    case Event::AGENT_ADDED:
      return put_agent(event.agent_added().agent());
    case Event::AGENT_REMOVED:
      return erase_agent(event.agent_removed().agent_id().value());
    case Event::FRAMEWORK_ADDED:
    case Event::FRAMEWORK_UPDATED: {
      const auto& framework = event.type() == Event::FRAMEWORK_ADDED ? event.framework_added().framework()
                                                                     : event.framework_updated().framework();
      frameworks_[framework.framework_info().id().value()] = framework;
      return;
    }
    case Event::FRAMEWORK_REMOVED: {
      const std::string& id = event.framework_removed().framework_info().id().value();
      frameworks_.erase(id);
      for (auto task = tasks_.lower_bound({id, ""}); task != tasks_.end() && task->first.first == id;) {
        task = erase_task(task);
      }
      return;
    }
    default:
      return;
  }
}

void ClusterView::update_agents(const mesos::OperatorResponse::GetAgents& agents) {
  std::unordered_set<std::string_view> present;
  // Two passes: in one, the set's nodes would lie between the agents, and leave holes all over the heap
  // that make every later allocation a cache miss.
  for (const AgentMessage& agent : agents.agents()) present.insert(agent.agent_info().id().value());
  for (const AgentMessage& agent : agents.agents()) put_agent(agent);
  std::vector<std::string> gone;
  for (const auto& [id, agent] : agents_) {
    if (!present.contains(id)) gone.push_back(id);
  }
  for (const std::string& id : gone) erase_agent(id);
}

void ClusterView::put_agent(const AgentMessage& message) {
  Amounts totals = amounts_of(message.total_resources());
  const auto [entry, added] = agents_.try_emplace(message.agent_info().id().value());
  Agent& agent = entry->second;
  const bool changed = added || agent.totals != totals ||
                       agent.message.agent_info().SerializePartialAsString() !=
                           message.agent_info().SerializePartialAsString();
  if (changed && !added) count_agent(agent, -1);
  if (changed) agent.totals = std::move(totals);
  agent.message = message;  // over the old one, whose memory serves again
  for (Resources* resources :
       {agent.message.mutable_total_resources(), agent.message.mutable_allocated_resources(),
        agent.message.mutable_offered_resources()}) {
    std::for_each(resources->begin(), resources->end(), normalize);
  }
  if (changed) count_agent(agent, 1);
}

void ClusterView::erase_agent(const std::string& id) {
  const auto agent = agents_.find(id);
  if (agent == agents_.end()) return;
  count_agent(agent->second, -1);
  agents_.erase(agent);
}

void ClusterView::count_agent(const Agent& agent, int sign) {
  std::unordered_set<std::string_view> names;
  for (const auto& attribute : agent.message.agent_info().attributes()) {
    if (names.insert(attribute.name()).second) continue;
    if ((repeated_[attribute.name()] += sign) == 0) repeated_.erase(attribute.name());
  }
  ++agents_version_;
  if (observer_) observer_->agent_counted(agent, sign);
}

void ClusterView::put_task(const TaskKey& key, Task task) {
  if (const auto known = tasks_.find(key); known != tasks_.end()) {
    if (known->second == task) return;
    erase_task(known);
  }
  const Task& added = tasks_[key] = std::move(task);
  if (observer_) observer_->task_added(key, added);
}

void ClusterView::update_task(const TaskKey& key, mesos::TaskState state) {
  const auto task = tasks_.find(key);
  if (task == tasks_.end() || !is_terminal(state)) return;
  // TASK_LOST may mean unreachable, and then the task can come back. Only a snapshot tells.
  if (state == mesos::TASK_LOST) {
    in_doubt_ = true;
  } else {
    erase_task(task);
  }
}

std::map<ClusterView::TaskKey, ClusterView::Task>::iterator ClusterView::erase_task(
    std::map<TaskKey, Task>::iterator task) {
  if (observer_) observer_->task_removed(task->first, task->second);
  return tasks_.erase(task);
}

}  // namespace mpp
