#include "policy/orders/selection.h"

#include <algorithm>
#include <set>

#include "policy/ending/ending.h"
#include "policy/explain/clipped.h"
#include "policy/explain/limit_status.h"
#include "policy/mesos/repeated.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

std::string selected_of(std::size_t selected, std::size_t all, std::string_view noun) {
  return std::to_string(selected) + " of " + words::count(all, noun);
}

Misfit fits_several(const Governor& governor, const std::string& what, const std::set<std::string>& ids,
                    const std::string& advice) {
  constexpr std::size_t kMostNamed = 50;
  std::vector<std::string> names;
  names.reserve(ids.size());
  for (const std::string& id : ids)
    names.push_back(id + " (" + words::quote(framework_info(governor, id).name()) + ')');
  return {what + " fits " + words::count(ids.size(), "framework") + ": " + words::some_of(names, kMostNamed) +
          ". " + advice};
}

std::size_t agents_passing(const ClusterView& view, std::span<const Constraint> constraints,
                           const Amounts& least = {}) {
  return static_cast<std::size_t>(std::ranges::count_if(view.agents(), [&](const auto& entry) {
    const auto has = [&](const auto& one) {
      return amount_in(entry.second.totals(), one.first) >= one.second;
    };
    return first_failure(constraints, entry.second.facts()) == nullptr && std::ranges::all_of(least, has);
  }));
}

std::set<std::string_view> agents_named(const ClusterView& view, const std::string& hostname) {
  std::set<std::string_view> agents;
  const Constraint others = all_agents_but(hostname);
  for (const auto& [id, agent] : view.agents()) {
    if (!holds(others, agent.facts())) agents.insert(id);
  }
  return agents;
}

// kInDoubt if the proxy cannot read the principal. Then `hold` applies, and `evict` does not.
Matched framework_matches(const Governor& governor, const Match& match, const std::string& id,
                          const std::string& role) {
  if (const FrameworkRecord* record = governor.frameworks().record(id))
    return matches(match, {record->asked().framework_info(), record->peer(), &role});
  mesos::FrameworkInfo info = framework_info(governor, id);
  info.mutable_id()->set_value(id);
  return matches(match, {info, Peer::default_instance(), &role});
}

std::vector<TaskKey> selected_tasks(const Governor& governor, const StandingOrder& order) {
  const Selector& selector = *order.selector;
  const ClusterView& view = governor.view();
  const auto& tasks = view.tasks().all();
  std::vector<TaskKey> keys;
  if (selector.key == Selector::Key::kAgent) {
    const std::set<std::string_view> agents = agents_named(view, selector.value);
    for (const auto& [key, task] : tasks) {
      if (agents.contains(task.agent_id)) keys.push_back(key);
    }
    return keys;
  }
  const Match match = match_of(selector, order.order.framework_id());
  for (const auto& [holder_key, holder] : governor.ledgers().usage.holders()) {
    if (selector.key == Selector::Key::kTask) {
      const auto task = tasks.find({holder.framework, selector.value});
      if (task != tasks.end() && task->second.footprint->role == holder.role) keys.push_back(task->first);
    } else if (framework_matches(governor, match, holder.framework, holder.role) == Matched::kYes) {
      for (auto task = tasks.lower_bound({holder.framework, ""});
           task != tasks.end() && task->first.first == holder.framework; ++task) {
        if (task->second.footprint->role == holder.role) keys.push_back(task->first);
      }
    }
  }
  return keys;
}

// What an `evict agent=` leaves where it is. Empty if there is nothing.
std::string left_on_agent_text(const Governor& governor, const std::string& hostname) {
  const ClusterView& view = governor.view();
  const std::set<std::string_view> agents = agents_named(view, hostname);
  if (agents.empty()) {
    std::size_t left = 0;
    for (const auto& [id, count] : view.tasks().lost_agents()) {
      if (view.agent(id) == nullptr) left += view.tasks().on_agent(id).size();
    }
    if (left == 0) return "";
    return "; the master lists no agent of this name, and has no host name for " +
           words::count(left, "unreachable task") + ": select by framework or task";
  }
  std::set<const KnownExecutor*> idle;
  for (const std::string_view agent : agents) {
    for (const auto& [tenant, count] : governor.ledgers().usage.tenants(agent)) {
      for (const KnownExecutor* executor : governor.ledgers().executors.running_on(tenant->framework, agent))
        idle.insert(executor);
    }
    for (const TaskList::Entry* task : view.tasks().on_agent(agent))
      idle.erase(governor.ledgers().executors.find(task->first.first, agent, task->second.executor_id));
  }
  return idle.empty() ? "" : "; it does not end " + words::count(idle.size(), "executor") + " with no task";
}

// The frameworks that a hold would bind if they came through the proxy. Empty if there are none.
std::string bypassing_text(const Governor& governor, const Guard& hold) {
  std::size_t count = 0;
  for (const auto& [id, listed] : governor.view().frameworks()) {
    const auto is_selected = [&, &framework = id](const std::string& role) {
      return framework_matches(governor, hold.match, framework, role) == Matched::kYes;
    };
    count += listed.connected() && governor.frameworks().record(id) == nullptr &&
             std::ranges::any_of(roles_of(listed.framework_info()), is_selected);
  }
  return count == 0 ? "" : ", but not " + words::count(count, "framework") + " that the proxy does not serve";
}

void describe_listed(const Governor& governor, const TaskKey& key, const KnownTask& task,
                     OrderAnswer::Task& row) {
  row.set_id(clipped(key.second));
  row.set_framework_id(key.first);
  row.set_framework(clipped(framework_info(governor, key.first).name()));
  const KnownAgent* agent = governor.view().agent(task.agent_id);
  row.set_agent(agent != nullptr ? agent->hostname() : task.agent_id);
  if (governor.frameworks().record(key.first) == nullptr) {
    row.set_note("waits, as its framework bypasses the proxy");
  } else if (!governor.sessions().contains(key.first)) {
    row.set_note("waits until its framework is back");
  } else if (!task.reachable) {
    row.set_note("is unreachable");
  }
}

}  // namespace

std::variant<std::string, Misfit> find_framework(const Governor& governor, const std::string& id_or_name) {
  const ClusterView& view = governor.view();
  if (governor.frameworks().record(id_or_name) != nullptr || view.framework(id_or_name) != nullptr)
    return id_or_name;
  // A framework that has left, and has no task, only counts if no other has the name.
  std::set<std::string> ids, gone;
  for (const auto& [id, record] : governor.records()) {
    if (record.asked().framework_info().name() == id_or_name)
      (record.has_left_at() && !view.tasks().has_framework(id) ? gone : ids).insert(id);
  }
  for (const auto& [id, listed] : view.frameworks()) {
    if (listed.framework_info().name() == id_or_name && governor.frameworks().record(id) == nullptr)
      ids.insert(id);
  }
  if (ids.empty()) ids = std::move(gone);
  if (ids.size() == 1) return *ids.begin();
  if (ids.empty())
    return Misfit{"this selects 0 frameworks: no framework has the id or name " + words::quote(id_or_name)};
  return fits_several(governor, "the name " + words::quote(id_or_name), ids, "Give one of these ids");
}

std::string selection_text(const Governor& governor, const StandingOrder& order) {
  const ClusterView& view = governor.view();
  if (order.reservation || order.selector->key == Selector::Key::kAgent) {
    if (!view.known()) return "agents that cannot be counted now";
    const std::size_t all = view.agents().size();
    if (const auto& entry = order.reservation)
      return selected_of(agents_passing(view, entry->constraints, entry->each), all, "agent") +
             " to choose from";
    return selected_of(agents_named(view, order.selector->value).size(), all, "agent") +
           bypassing_text(governor, *order.guard);
  }
  std::size_t selected = 0;
  for (const auto& [id, record] : governor.records()) {
    const std::string& framework = id;
    selected += std::ranges::any_of(record.real_roles(), [&](const auto& role) {
      return framework_matches(governor, order.guard->match, framework, role.second) != Matched::kNo;
    });
  }
  const bool bypasses = order.order.has_framework_id() && selected == 0;
  return selected_of(selected, governor.records().size(), "framework") +
         (bypasses ? ", as this one bypasses the proxy" : bypassing_text(governor, *order.guard));
}

std::variant<ListedTasks, Misfit> list_tasks(const Governor& governor, const StandingOrder& order,
                                             OrderAnswer& answer) {
  std::vector<TaskKey> keys = selected_tasks(governor, order);
  std::set<std::string> frameworks;
  for (const TaskKey& key : keys) frameworks.insert(key.first);
  if (order.selector->key == Selector::Key::kTask && frameworks.size() > 1) {
    return fits_several(governor, "the task id " + words::quote(order.selector->value), frameworks,
                        "Select by framework or by agent instead");
  }
  const std::size_t left_out = keys.size() - std::min(keys.size(), kMostEvictedTasks);
  keys.resize(keys.size() - left_out);

  const auto& tasks = governor.view().tasks().all();
  ListedTasks listed;
  for (const TaskKey& key : governor.ending().with_groups(keys)) {
    const KnownTask& task = tasks.at(key);
    describe_listed(governor, key, task, *answer.add_tasks());
    Order::Task& added = *listed.Add();
    added.set_framework_id(key.first);
    added.set_id(key.second);
    added.set_agent_id(task.agent_id);
    added.set_started(to_stored(task.started));
  }
  std::string text = selected_of(static_cast<std::size_t>(listed.size()), tasks.size(), "task") + ", of " +
                     words::count(frameworks.size(), "framework");
  if (left_out > 0) text += "; " + std::to_string(left_out) + " more fit, and need a further order";
  if (order.selector->key == Selector::Key::kAgent)
    text += left_on_agent_text(governor, order.selector->value);
  if (order.guard) text += "; the hold selects " + selection_text(governor, order);
  answer.set_selects(text);
  return listed;
}

std::vector<TaskKey> drop_ended(ListedTasks& listed, const TaskList& tasks) {
  std::vector<TaskKey> keys;
  keep_if(listed, [&](const Order::Task& one) {
    TaskKey key(one.framework_id(), one.id());
    const KnownTask* task = find_in(tasks.all(), key);
    if (task == nullptr || task->agent_id != one.agent_id() || to_stored(task->started) != one.started())
      return false;
    keys.push_back(std::move(key));
    return true;
  });
  return keys;
}

}  // namespace mpp
