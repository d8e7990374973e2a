#include "policy/cluster/ledgers.h"

#include <algorithm>

#include "policy/archived_messages.h"
#include "policy/cluster/use_records.pb.h"

namespace mpp {
namespace {

constexpr const char* kCapacityKey = "capacity/";

}  // namespace

void Ledgers::restore(const Archived& archived) {
  executors.restore(archived);
  TaskLedger::restore(archived, view.tasks());
  read_archived<CapacityRecord>(
      archived, kCapacityKey, [&](std::string_view /*key*/, const CapacityRecord& record) {
        usage.set_capacity({record.thousandths().begin(), record.thousandths().end()});
      });
}

void Ledgers::follow_policy(const Policy& policy) {
  pools.define(policy.pools);
  usage.forget_former_rules(policy);
  const bool was_kept = std::exchange(keeps_capacity_, false);
  for (const Entry* entry : entries_of(policy)) {
    for (const Limit& limit : entry->limits) keeps_capacity_ = keeps_capacity_ || !limit.percent.empty();
  }
  if (was_kept && !keeps_capacity_) {
    archive_.erase(kCapacityKey);
    usage.set_capacity({});
  }
  follow_capacity();
}

// While agents return to a new master, the last known total stands.
void Ledgers::follow_capacity() {
  if (!keeps_capacity_ || !view.known()) return;
  Amounts capacity = view.agent_list().active_totals();
  if (!view.complete()) raise_amounts(capacity, usage.capacity());
  if (capacity == usage.capacity()) return;
  CapacityRecord record;
  record.mutable_thousandths()->insert(capacity.begin(), capacity.end());
  archive_.put(kCapacityKey, record.SerializeAsString());
  usage.set_capacity(std::move(capacity));
}

bool Ledgers::tick(Time now) {
  if (now_ != Time()) usage.accrue(now - now_);
  now_ = now;
  view.tasks().set_time(now);
  const bool reopened = view.complete() && !was_complete_;
  const bool released = pools.releases() != pool_releases_ || reopened;
  const bool drawn = pools.draws() != pool_draws_;
  was_complete_ = view.complete();
  pool_releases_ = pools.releases();
  pool_draws_ = pools.draws();
  if (released || drawn) usage.note_pools(released, drawn);
  follow_capacity();
  rooms.hand_out(now);
  return released;
}

void Ledgers::task_ended(const TaskKey& key, const KnownTask& task, std::optional<mesos::TaskState> state) {
  if (!on_task_end) return;
  const auto* listed = view.framework(key.first);
  on_task_end({key, task, state, usage.holders().at({key.first, task.footprint->role}).charges,
               listed != nullptr ? &listed->framework_info() : nullptr});
}

void Ledgers::framework_removed(const std::string& id) {
  executors.erase_framework(id);
  removed_.insert(id);
}

void Ledgers::snapshot_taken() {
  const auto may_run = [&](const KnownTask& task) { return view.awaited_agents().contains(task.agent_id); };
  tasks.expire(view.snapshot_time(), may_run, view.tasks());
  follow_capacity();
}

}  // namespace mpp
