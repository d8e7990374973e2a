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

// The way into this folder. The ClusterView mirrors the master's operator API: a *snapshot* is a GET_STATE or
// SUBSCRIBED, and events follow it. Each ledger adds what the master does not tell, or tells late, such as a
// launch that is on its way. They all feed Usage, which sums what counts against each limit.
//
// A function with a `sign` adds its subject to the sums if that is 1, and takes it out again if it is -1.
// An agent is *awaited* from a master failover until it reregisters. Mesos lists it in `recovered_agents`.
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
  // Expires and stores what is due, and lets frameworks that wait under a limit take their turns.
  // True if more of some pool may have become free.
  bool tick(Time now);
  // Only a framework's own stream tells that its executor has ended, and `is_unwatched` says which frameworks
  // have no stream through the proxy. True if a snapshot is due to check on their executors: after 3 seconds
  // if a framework waits under a limit, after 10 under `whole_agent`, and else after a minute.
  [[nodiscard]] bool wants_executors(Time now,
                                     const std::function<bool(const std::string&)>& is_unwatched) const;
  // The frameworks that the master has removed since the last call.
  [[nodiscard]] std::set<std::string> take_removed() { return std::exchange(removed_, {}); }

  ClusterView view{this};
  PoolLedger pools;
  Usage usage;
  TaskLedger tasks;        // with launches that the master has yet to list
  UnlistedTasks unlisted;  // tasks that the master's ACLs hide from the proxy
  ExecutorLedger executors;
  ReservationLedger reservations{usage};  // those that frameworks make
  FormerHolders former_holders;           // frameworks that have left a reservation or a pool's share behind
  RoomQueue rooms{usage};                 // frameworks that wait under a limit
  LabelLedger labels;                     // for `usage --by label:KEY`
  LastKnownUse last_known;                // what ran on agents that are awaited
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
