#include "policy/ending/ending.h"

#include <algorithm>

#include "policy/text/words.h"

namespace mpp {

Ending::Ending(Surroundings surroundings, const Archived& archived)
    : around_(std::move(surroundings)),
      first_known_(around_, archived),
      kills_(around_, news_, first_known_, archived),
      reclaims_(around_, kills_, archived),
      reservation_claims_(around_, claims_, kills_, archived) {
  kills_.on_operation = std::bind_front(&FrameworkClaims::on_operation, &framework_claims_);
  around_.ledgers.view.tasks().set_watcher(this);
}

Ending::~Ending() { around_.ledgers.view.tasks().set_watcher(nullptr); }

void Ending::set_policy(const Policy& policy, Time now) {
  kills_.on_policy(ending_keys(policy), now);
  run_times_.on_policy(policy);
  reclaims_.on_policy(policy);
  reservation_claims_.on_policy();
}

Ending::Changes Ending::tick(const ClusterContext& cluster, Time now) {
  news_.tick(now);
  first_known_.tick(now);
  run_times_.tick(cluster.policy, now);
  reclaims_.tick(cluster.policy, now);
  reservation_claims_.tick(cluster.policy, now);
  framework_claims_.tick(cluster, now);
  return {kills_.tick(now), std::exchange(claims_.newly_claimed, {})};
}

void Ending::task_listed(const TaskKey& key, KnownTask& task) {
  if (auto launch = news_.on_listed(key, task)) {
    task.started = launch->time;
    task.group = std::move(launch->group);
  } else if (task.started != Time()) {
    return;
  }
  first_known_.on_new(key, task);
}

void Ending::task_gone(const TaskKey& key, const KnownTask& task) {
  news_.on_gone(key);
  first_known_.forget(key);
  kills_.on_gone(key);
  run_times_.on_gone(key);
  reclaims_.on_gone(key);
  reservation_claims_.on_gone(task);
}

std::vector<TaskUnit> Ending::listed_units(const std::vector<TaskKey>& tasks) const {
  const auto& all = around_.ledgers.view.tasks().all();
  TaskUnit listed;
  for (const TaskKey& key : std::set(tasks.begin(), tasks.end())) {
    if (const auto task = all.find(key); task != all.end()) listed.push_back(&*task);
  }
  return units_of(around_.ledgers, listed);
}

std::vector<TaskKey> Ending::with_groups(const std::vector<TaskKey>& tasks) const {
  std::vector<TaskKey> keys;
  for (const TaskUnit& unit : listed_units(tasks)) {
    for (const TaskList::Entry* task : unit) keys.push_back(task->first);
  }
  std::ranges::sort(keys);
  return keys;
}

void Ending::store_starts(const std::vector<TaskKey>& tasks) {
  const auto& all = around_.ledgers.view.tasks().all();
  for (const TaskKey& key : tasks) {
    if (const auto task = all.find(key); task != all.end()) first_known_.save(*task);
  }
}

void Ending::evict(const std::shared_ptr<const OrderNote>& order, const std::vector<TaskKey>& tasks,
                   Time now) {
  const EndCause cause{EndRecord::EVICT, order->name, Place{.order = order},
                       "Ended by order " + words::quote(order->name) + ": " + order->reason};
  for (const TaskUnit& unit : listed_units(tasks)) kills_.end(unit, cause, now);
}

void Ending::keep_evictions(const std::function<bool(const std::string& order)>& stands) {
  kills_.withdraw([&](const EndRecord& record) {
    return record.reason() == EndRecord::EVICT && !stands(record.entry());
  });
}

std::set<OwnKills::Cause> ending_keys(const Policy& policy) {
  std::set<OwnKills::Cause> keys;
  for (const Entry* entry : entries_of(policy)) {
    if (entry->audit) continue;
    if (entry->tasks.max_run_time) keys.emplace(entry->name, EndRecord::MAX_RUN_TIME);
    for (const Limit& limit : entry->limits) {
      if (limit.reclaim) keys.emplace(entry->name, EndRecord::RECLAIM);
    }
  }
  for (const ReservationRule& entry : policy.reservations) {
    if (entry.evict_after) keys.emplace(entry.name, EndRecord::EVICT_AFTER);
  }
  return keys;
}

}  // namespace mpp
