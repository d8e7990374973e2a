#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "policy/archive.h"
#include "policy/cluster/usage.h"

namespace mpp {

// Counts each task in the usage exactly once: those in the cluster view, and the launches that have yet
// to show up there. It stores the tasks that hold part of a pool.
class TaskLedger {
 public:
  // `on_change` gets the agent of each task or launch that is counted in or out.
  TaskLedger(ClusterView& view, Usage& usage, Archive& archive,
             std::function<void(const std::string&)> on_change)
      : view_(view), usage_(usage), archive_(archive), on_change_(std::move(on_change)) {}

  // Puts the stored tasks on the list, as unreachable until a snapshot says more.
  void restore(const Archived& archived);

  // An ACCEPT with this task is going to the master. `uncounted` is true if the view is unknown and no limit,
  // pool or `whole_agent` depends on the task.
  void launched(const TaskKey& key, KnownTask task, bool uncounted);
  // The ACCEPT has been answered, or can no longer reach the master.
  void settled(const TaskKey& key, Time now);
  // The master turned a launch with this key down.
  void refused(const TaskKey& key);
  // Drops the launches that the snapshot should have shown. One whose agent has yet to reregister may still
  // run, and enters the view as a missing task.
  void snapshot_taken();
  // Drops `uncounted` launches after 5 minutes. A proxy without the operator API gets no snapshot that would.
  void expire_uncounted(Time now);
  // Null unless a launch with this key has yet to show up in the view.
  [[nodiscard]] const KnownTask* launch(const TaskKey& key) const;
  void visit_launches(const std::string& agent,
                      const std::function<void(const TaskKey&, const KnownTask&)>& visit) const;
  // Whether some launch is still not in the view kLaunchDelay after it settled. A snapshot is then due.
  [[nodiscard]] bool overdue(Time now) const;

  // The view has added or removed a task. One that is added takes the place of its launch.
  void task_counted(const TaskKey& key, const KnownTask& task, int sign);

 private:
  struct PendingLaunch {
    KnownTask task;
    bool uncounted;
    Time settled = Time::max();
  };
  using Launches = std::multimap<TaskKey, PendingLaunch>;

  void count(const TaskKey& key, const KnownTask& task, int sign);
  Launches::iterator drop(Launches::iterator launch);

  ClusterView& view_;
  Usage& usage_;
  Archive& archive_;
  std::function<void(const std::string&)> on_change_;
  Launches launches_;
  std::set<std::pair<std::string_view, const Launches::value_type*>> by_agent_;
  ByName<int> stored_;  // by archive key: how many counted tasks and launches have that record
};

// A master answers an ACCEPT before it has acted on it. It is assumed to have done so this long after its
// answer.
inline constexpr std::chrono::seconds kLaunchDelay{5};

}  // namespace mpp
