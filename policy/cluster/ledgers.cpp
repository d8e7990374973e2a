#include "policy/cluster/ledgers.h"

namespace mpp {

void Ledgers::restore(const Archived& archived) {
  former_holders.restore(archived);  // first, as their tasks count under their rules
  executors.restore(archived);
  tasks.restore(archived);
  unlisted.restore(archived);
  last_known.restore(archived);
}

void Ledgers::follow_policy(const Policy& policy) {
  pools.define(policy.pools);
  usage.forget_former_rules(policy);
  last_known.follow_policy(policy);
}

bool Ledgers::wants_executors(Time now, const std::function<bool(const std::string&)>& is_unwatched) const {
  const Duration age = now - view.snapshot_time();
  if (age < std::chrono::seconds(3)) return false;
  if (usage.has_whole_agent_holders() && age > std::chrono::seconds(10) && executors.any_of(is_unwatched))
    return true;
  if (age < std::chrono::minutes(1) && !rooms.anyone_waits()) return false;
  return executors.any_of(
      [&](const std::string& framework) { return is_unwatched(framework) && usage.is_limited(framework); });
}

bool Ledgers::tick(Time now) {
  if (now_ != Time()) usage.accrue(now - now_);
  now_ = now;
  view.tasks().set_time(now);
  if (view.known()) view.tasks().expire_unconfirmed();
  PoolLedger::Changes changes = pools.take_changes();
  // Pools give nothing while the view is incomplete.
  if (!std::exchange(was_complete_, view.complete()) && view.complete()) changes.freed = true;
  if (changes.freed || changes.drawn) usage.note_pools(changes);
  last_known.tick();
  if (now >= next_pruning_ && view.complete()) {
    next_pruning_ = now + std::chrono::seconds(10);
    former_holders.prune();
  }
  rooms.hand_out(now);
  return changes.freed;
}

void Ledgers::task_ended(const TaskKey& key, const KnownTask& task, std::optional<mesos::TaskState> state,
                         bool keeps_shares) {
  if (!on_task_end) return;
  const auto* listed = view.framework(key.first);
  on_task_end({key, task, state, usage.holders().at({key.first, task.footprint->role}).charges,
               listed != nullptr ? &listed->framework_info() : nullptr, keeps_shares});
}

void Ledgers::framework_removed(const std::string& id) {
  executors.erase_framework(id);
  removed_.insert(id);
}

Job Ledgers::executors_listed(const Listing& snapshot, Time requested) {
  co_yield unlisted.note_ended(snapshot);
  co_yield executors.reset(snapshot, requested);
}

void Ledgers::snapshot_taken() {
  unlisted.snapshot_taken();
  executors.snapshot_taken();
  tasks.snapshot_taken();
  reservations.forget_returned(view);
  last_known.snapshot_taken();
}

}  // namespace mpp
