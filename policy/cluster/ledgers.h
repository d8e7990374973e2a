#pragma once

#include <set>
#include <string>

#include "policy/cluster/ended_task.h"
#include "policy/cluster/executor_ledger.h"
#include "policy/cluster/former_holders.h"
#include "policy/cluster/label_ledger.h"
#include "policy/cluster/last_known_use.h"
#include "policy/cluster/reservation_ledger.h"
#include "policy/cluster/room_queue.h"
#include "policy/cluster/task_ledger.h"
#include "policy/cluster/unlisted_tasks.h"

namespace mpp {

// The cluster view, and the ledgers that follow it.
class Ledgers final : ClusterView::Observer {
 public:
  // Throws std::runtime_error if a stored entry is damaged. So does `restore`.
  Ledgers(Archive& archive, const Archived& archived, Usage::ChargesOf charges_of)
      : pools(archive, archived),
        usage(view, pools, std::move(charges_of)),
        tasks(view, usage, archive, [this](const std::string& agent) { last_known.note_change(agent); }),
        unlisted(view, usage, tasks, archive),
        executors(usage, view, archive),
        former_holders(usage, archive),
        last_known(usage, tasks, reservations, view, archive) {
    view.owners().restore(archive, archived);
  }
  Ledgers(Ledgers&&) = delete;

  // Counts the stored tasks and executors. `charges_of` must be able to answer by now.
  void restore(const Archived& archived);
  void follow_policy(const Policy& policy);
  // Follows the changes that need no immediate answer, and hands out the room that they leave.
  // Returns whether more of some pool may have become free.
  bool tick(Time now);
  // No event tells that an executor has ended whose framework has no stream through the proxy. True if a
  // snapshot is due to find out: within seconds where such an executor may be in somebody's way.
  [[nodiscard]] bool wants_executors(Time now,
                                     const std::function<bool(const std::string&)>& is_unwatched) const;
  // The frameworks that the master has removed since the last call.
  [[nodiscard]] std::set<std::string> take_removed() { return std::exchange(removed_, {}); }

  ClusterView view{this};
  PoolLedger pools;
  Usage usage;
  TaskLedger tasks;
  UnlistedTasks unlisted;
  ExecutorLedger executors;
  ReservationLedger reservations{usage};
  FormerHolders former_holders;
  RoomQueue rooms{usage};
  LabelLedger labels;
  LastKnownUse last_known;
  std::function<void(const EndedTask&)> on_task_end;

 private:
  void agent_counted(const KnownAgent& agent, int sign) override {
    reservations.agent_counted(agent, sign, view.awaited_agents().contains(agent.id()));
    last_known.note_change(agent.id());
    if (sign > 0) view.owners().note_totals(agent.id(), agent.total_resources(), now_);
  }
  void task_counted(const TaskKey& key, const KnownTask& task, int sign) override {
    tasks.task_counted(key, task, sign);
    if (sign > 0 && task.reachable && !task.missing()) unlisted.forget(key);
    labels.count(task, sign);
  }
  void task_ended(const TaskKey& key, const KnownTask& task, std::optional<mesos::TaskState> state,
                  bool keeps_shares) override;
  void executor_named(const mesos::Task& task) override { executors.note_task(task, now_); }
  void framework_removed(const std::string& id) override;
  Job executors_listed(const Listing& snapshot, Time requested) override;
  void snapshot_taken() override;

  Time now_;  // of the last tick
  Time next_pruning_;
  std::set<std::string> removed_;
  bool was_complete_ = false;
};

}  // namespace mpp
