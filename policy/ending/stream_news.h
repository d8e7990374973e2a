#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "policy/cluster/executor_ledger.h"

namespace mpp {

// What frameworks' own calls and updates have shown of their tasks, and the cluster view has yet to show or
// never will. Without it a KILL could hit a new task that has an ended one's id, and a SHUTDOWN an executor
// that has just been given a task.
class StreamNews {
 public:
  struct Launch {
    std::string agent_id;
    std::string executor_id;
    std::string group;   // the id of the first task of its task group, if it is in one
    bool again = false;  // the view still lists an ended task with this id
    Time time = {};      // of the first tick after it
  };

  explicit StreamNews(const TaskList& tasks) : tasks_(tasks) {}

  void on_launch(const TaskKey& task, Launch launch);
  // The framework is being told that the task is in a terminal state.
  void on_end(const TaskKey& task, const mesos::TaskStatus& status);
  // The view lists a task. Gives its launch, unless that is of a later task with the same id.
  [[nodiscard]] std::optional<Launch> on_listed(const TaskKey& key, const KnownTask& task);
  void on_gone(const TaskKey& task) { ended_.erase(task); }
  void tick(Time now);

  // The task that the view lists under this key has ended.
  [[nodiscard]] bool is_over(const TaskKey& task) const { return ended_.contains(task); }
  [[nodiscard]] bool has_launch_on(const ExecutorKey& executor) const;

 private:
  const TaskList& tasks_;
  std::map<TaskKey, Launch> launches_;  // those that the view has yet to list
  std::map<TaskKey, Time> ended_;
  Time now_;
  Time next_expiry_;
  std::vector<TaskKey> untimed_;
};

}  // namespace mpp
