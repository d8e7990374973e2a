#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "policy/ending/ending.pb.h"
#include "policy/ending/surroundings.h"

namespace mpp {

// Stores when the proxy first knew each task and executor of the frameworks that come through it, and each
// task's group. A master keeps only some statuses, and no time for an executor or a task in staging.
class FirstKnown {
 public:
  // Throws std::runtime_error if a stored entry is damaged.
  FirstKnown(const EndingSurroundings& around, const Archived& archived);

  // A task's time is its `started`.
  [[nodiscard]] std::optional<Time> executor(const ExecutorKey& key) const;

  // The view is about to list a task that it did not have. Fills in what was stored of it.
  void on_new(const TaskKey& key, KnownTask& task);
  // A task with this key ended at that time. If one was stored before then, it was that one.
  void on_completed(const TaskKey& key, const std::string& agent, Time end);
  // The task has ended.
  void forget(const TaskKey& key);
  // A stored task that the view has yet to show has ended if its id is used again.
  void on_launch(const TaskKey& key) {
    if (restored_.contains(key)) forget(key);
  }
  // A task is stored once it has lasted a second, or when this is called.
  void save(const TaskList::Entry& task);
  void tick(Time now);

 private:
  void tidy(Time now);

  const EndingSurroundings& around_;
  std::map<TaskKey, FirstKnownRecord> restored_;
  std::map<ExecutorKey, Time> executors_;
  ExecutorKey tidied_;  // the executors before it have been looked at in this round
  std::deque<std::pair<Time, TaskKey>> unsaved_;
  std::set<std::string> bypassing_;  // frameworks whose tasks are not stored
  Time now_;
  Time next_tidy_;
};

}  // namespace mpp
