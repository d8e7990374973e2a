#pragma once

#include <map>
#include <string>

#include "policy/cluster/cluster_view.h"
#include "policy/cluster/pool_ledger.h"

namespace mpp {

// Who has tasks on which agent, and what they hold of the pools: the tasks in the cluster view,
// and the launches that have yet to show up there.
class TaskLedger {
 public:
  using Key = ClusterView::TaskKey;
  using Task = ClusterView::Task;
  using Tenants = std::map<std::string, int, std::less<>>;  // tasks by framework id

  explicit TaskLedger(PoolLedger& pools) : pools_(pools) {}

  // `blind`: the view is unknown, so the launch holds neither a whole agent nor a share of a pool.
  void launched(const Key& key, Task task, bool blind);
  // The launch can no longer be on its way to the master.
  void settled(const Key& key, Time now);
  // The master turned a launch with this key down.
  void refused(const Key& key);
  // Drops the launches that a snapshot requested at this time would have shown.
  void expire(Time snapshot);
  // Drops the blind launches that any snapshot from now on will show, since none may ever come.
  void expire_blind(Time now);
  [[nodiscard]] bool overdue(Time now) const;

  [[nodiscard]] const Tenants& tenants(std::string_view agent_id) const;

  // Changes in the view.
  void task_added(const Key& key, const Task& task);
  void task_removed(const Key& key, const Task& task) { count(key, task, -1); }

 private:
  struct Launch {
    Task task;
    bool blind;
    Time settled = Time::max();
  };
  using Launches = std::multimap<Key, Launch>;

  void count(const Key& key, const Task& task, int sign);
  Launches::iterator drop(Launches::iterator launch);

  PoolLedger& pools_;
  Launches launches_;
  ClusterView::ById<Tenants> tenants_;
};

}  // namespace mpp
