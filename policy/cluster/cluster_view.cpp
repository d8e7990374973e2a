#include "policy/cluster/cluster_view.h"

#include <unordered_set>

#include "policy/mesos/tasks.h"

namespace mpp {

AgentFacts facts_of(const mesos::AgentInfo& info, const Amounts* totals) {
  return {.id = info.id().value(),
          .hostname = info.hostname(),
          .attributes = &info.attributes(),
          .domain = info.has_domain() ? &info.domain() : nullptr,
          .totals = totals};
}

const KnownAgent* ClusterView::agent(std::string_view id) const { return find_in(agents(), id); }

const ClusterView::FrameworkMessage* ClusterView::framework(std::string_view id) const {
  return find_in(frameworks_, id);
}

Footprint ClusterView::footprint(const std::string& framework_id, const Resources& resources) const {
  const FrameworkMessage* owner = framework(framework_id);
  const mesos::FrameworkInfo& info = (owner ? *owner : FrameworkMessage::default_instance()).framework_info();
  return footprint_of(resources, info.roles().empty() ? info.role() : info.roles(0), info.principal());
}

void ClusterView::learn_master(const mesos::MasterInfo& master) {
  std::optional<std::string> region;
  if (master.domain().has_fault_domain()) region = master.domain().fault_domain().region().name();
  if (std::exchange(master_region_, region) != region) agents_.touch_all();
}

Job ClusterView::take_snapshot(const Listing& snapshot, Time requested) {
  const AgentList::Ids none;
  std::map<std::string, std::string> returning = awaited_;
  co_yield take_awaited(snapshot, none);
  recovering_ = recovering_ || !awaited_.empty();
  // An agent that has returned stays awaited until it is in `agents_`, so that the volume guard always finds
  // it.
  std::erase_if(returning, [&](const auto& entry) { return !awaited_.insert(entry).second; });

  std::unordered_set<std::string> listed;
  const auto take_framework = [&](const FrameworkMessage& framework) {
    listed.insert(framework.framework_info().id().value());
    put_framework(framework);
  };
  co_yield parse_in_steps<FrameworkMessage>(snapshot.frameworks, take_framework);
  co_yield tasks_.take_listed(snapshot);
  if (observer_) co_yield observer_->executors_listed(snapshot, requested);
  co_yield agents_.reset(snapshot, none);
  for (const auto& entry : returning) awaited_.erase(entry.first);

  co_yield tasks_.drop_unlisted(requested);
  const auto remove_completed = [&](const FrameworkMessage& framework) {
    const std::string& id = framework.framework_info().id().value();
    if (!listed.contains(id)) remove_framework(id);
  };
  co_yield parse_in_steps<FrameworkMessage>(snapshot.completed_frameworks, remove_completed);
  std::erase_if(frameworks_, [&](const auto& entry) { return !listed.contains(entry.first); });

  snapshot_time_ = frameworks_time_ = requested;
  known_ = true;
  recovering_ = !awaited_.empty();
  ever_complete_ = ever_complete_ || !recovering_;
  in_doubt_ = false;
  if (observer_) observer_->snapshot_taken();
}

Job ClusterView::take_agents(const Listing& listing, const AgentList::Ids& newer) {
  // A new master may answer a poll before any snapshot has come from it. Its agents are not gone.
  const auto await_again = [&](const mesos::AgentInfo& info) {
    const std::string& id = info.id().value();
    if (agent(id) && !newer.contains(id)) awaited_[id] = info.SerializePartialAsString();
  };
  co_yield parse_in_steps<mesos::AgentInfo>(listing.recovered_agents, await_again);
  recovering_ = recovering_ || !awaited_.empty();
  co_yield agents_.reset(listing, newer);
  co_yield take_awaited(listing, newer);
}

Job ClusterView::take_awaited(const Listing& listing, const AgentList::Ids& newer) {
  std::map<std::string, std::string> awaited;
  const auto take = [&](const mesos::AgentInfo& info) {
    awaited[info.id().value()] = info.SerializePartialAsString();
  };
  co_yield parse_in_steps<mesos::AgentInfo>(listing.recovered_agents, take);
  for (const std::string& id : newer) awaited.erase(id);
  std::erase_if(gone_, [&](const std::string& id) { return awaited.erase(id) == 0; });
  awaited_.swap(awaited);
  // Freeing thousands of entries at once would stall the loop.
  const auto release = [&](auto entry) { awaited.erase(entry); };
  co_yield visit_in_steps(awaited, release);
}

void ClusterView::reset(const State& state, Time requested) {
  take_snapshot(Listing(state), requested).finish();
}

void ClusterView::note_connections(const mesos::OperatorResponse::GetFrameworks& listed,
                                   const AgentList::Ids& newer, Time asked) {
  for (const FrameworkMessage& framework : listed.frameworks()) {
    const std::string& id = framework.framework_info().id().value();
    FrameworkMessage* own = find_in(frameworks_, id);
    if (!own || newer.contains(id)) continue;
    own->set_active(framework.active());
    own->set_connected(framework.connected());
  }
  frameworks_time_ = asked;
}

void ClusterView::note_gone(const std::string& agent_id) {
  if (awaited_.erase(agent_id) > 0) gone_.insert(agent_id);
}

void ClusterView::apply(const mesos::OperatorEvent& event) {
  using Event = mesos::OperatorEvent;
  switch (event.type()) {
    case Event::TASK_ADDED:
      return add_task(event.task_added().task());
    case Event::TASK_UPDATED: {
      const auto& update = event.task_updated();
      return update_task({update.framework_id().value(), update.status().task_id().value()}, update.state(),
                         is_unconfirmed_end(update.status()));
    }
    case Event::AGENT_ADDED:
      // No event tells of the executors that an unreachable agent brings back.
      in_doubt_ = in_doubt_ || (!event.agent_added().agent().allocated_resources().empty() &&
                                !awaited_.contains(event.agent_added().agent().agent_info().id().value()));
      return agents_.put(event.agent_added().agent());
    case Event::AGENT_REMOVED:
      return agents_.erase(event.agent_removed().agent_id().value());
    case Event::FRAMEWORK_ADDED:
      return put_framework(event.framework_added().framework());
    case Event::FRAMEWORK_UPDATED:
      return put_framework(event.framework_updated().framework());
    case Event::FRAMEWORK_REMOVED:
      return remove_framework(event.framework_removed().framework_info().id().value());
    default:
      return;
  }
}

void ClusterView::on_agent_moved(const std::string& id, bool added) {
  if (added) awaited_.erase(id);
  // A master sends no event for the lost tasks of an agent that is marked gone.
  in_doubt_ = in_doubt_ || !added || tasks_.lost_agents().contains(id);
}

// Copies field by field, since the message's unknown fields hold all the framework's offers and resources.
void ClusterView::put_framework(const FrameworkMessage& framework) {
  FrameworkMessage& own = frameworks_[framework.framework_info().id().value()];
  *own.mutable_framework_info() = framework.framework_info();
  own.set_active(framework.active());
  own.set_connected(framework.connected());
  own.set_recovered(framework.recovered());
}

void ClusterView::remove_framework(const std::string& id) {
  tasks_.erase_framework(id);
  frameworks_.erase(id);
  if (observer_) observer_->framework_removed(id);
}

void ClusterView::add_task(const mesos::Task& task) {
  tasks_.add(task, true);
  if (observer_ && task.has_executor_id()) observer_->executor_named(task);
  update_task(key_of(task), task.state(), false);
}

void ClusterView::update_task(const TaskKey& key, mesos::TaskState state, bool unconfirmed) {
  // TASK_LOST may mean unreachable, and then the task can come back. Only a snapshot tells.
  if (state == mesos::TASK_LOST) {
    in_doubt_ = in_doubt_ || tasks_.all().contains(key);
  } else if (is_terminal(state)) {
    return tasks_.end(key, state, unconfirmed);
  }
  tasks_.set_reachable(key, state != mesos::TASK_LOST && state != mesos::TASK_UNREACHABLE);
}

}  // namespace mpp
