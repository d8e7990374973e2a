#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "policy/cluster/footprint.h"
#include "policy/cluster/interned.h"
#include "policy/cluster/listing.h"
#include "policy/mesos/operator.pb.h"
#include "policy/text/by_name.h"
#include "policy/time.h"

namespace mpp {

class ClusterView;

inline constexpr std::string_view kPoolLabel = "mesos-policy-proxy/pool";

using TaskKey = std::pair<std::string, std::string>;                  // framework id, task id
using TaskLabels = std::vector<std::pair<std::string, std::string>>;  // key, value

[[nodiscard]] inline TaskKey key_of(const mesos::Task& task) {
  return {task.framework_id().value(), task.task_id().value()};
}
// The value of the first label with this key. Empty if there is none, or `labels` is null.
[[nodiscard]] std::string label_value(const TaskLabels* labels, std::string_view key);

// A task that has not been seen to end.
struct KnownTask {
  std::string agent_id;
  std::shared_ptr<const Footprint> footprint;  // never null
  std::vector<std::string> pool_labels = {};   // the values of its kPoolLabel labels
  bool reachable = true;
  Time missing_since = Time::max();  // when the master stopped listing both it and its agent
  std::shared_ptr<const TaskLabels> labels = nullptr;  // all but kPoolLabel; null for none
  Time started = {};  // when the proxy first knew it, or the time of its first status; zero if unknown
  std::string name = {};
  std::string executor_id = {};  // empty unless its framework gave it an executor
  std::string group = {};        // the id of the first task of its task group, if the proxy saw the launch
  bool has_volume = false;       // a persistent one
  // The master has ended the task without word from its agent, so it may still run. It stays on the list as
  // unreachable, and keeps its shares of pools, until kUnconfirmedEndWait has passed.
  bool end_unconfirmed = false;
  std::uint32_t listed_in = 0;  // the number of the last snapshot that had it

  [[nodiscard]] bool missing() const { return missing_since != Time::max(); }
  bool operator==(const KnownTask&) const = default;
};

// The master has ended a task by itself. Its agent may not have heard, and the task may still run.
[[nodiscard]] bool is_unconfirmed_end(const mesos::TaskStatus& status);
// When the task ended, by its agent's clock. Nothing if it runs, or if its terminal status has no time.
[[nodiscard]] std::optional<Time> end_time_of(const mesos::Task& task);
// After this long, a connected agent has stopped such a task. One that is cut off no longer counts as
// connected, since the master's pings time out after 90 seconds at most, by default.
inline constexpr std::chrono::minutes kUnconfirmedEndWait{2};

// The tasks that may still be running. A new master knows nothing of those on an agent that has not
// returned to it, so such a task is kept until the agent returns or is gone for good.
class TaskList {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;
    // A task has been added (1) or removed (-1). A change is reported as 1 for the new state, then -1 for the
    // old.
    virtual void task_counted(const TaskKey& key, const KnownTask& task, int sign) = 0;
    // Called before the task is removed; see EndedTask.
    virtual void task_ended(const TaskKey& key, const KnownTask& task, std::optional<mesos::TaskState> state,
                            bool keeps_shares) = 0;
  };
  // Fills in what the master does not keep: a task's start and its task group. Ending implements it.
  class Watcher {
   public:
    virtual ~Watcher() = default;
    // Each time that the master lists a task, before it is counted. `started` is zero for a new one.
    virtual void task_listed(const TaskKey& key, KnownTask& task) = 0;
    // A snapshot shows that a task ended while no events came. A running one with the same id may follow.
    virtual void task_completed(const TaskKey& key, const std::string& agent_id, Time end) = 0;
    virtual void task_gone(const TaskKey& key, const KnownTask& task) = 0;
  };
  using Entry = std::pair<const TaskKey, KnownTask>;

  TaskList(const ClusterView& view, Observer* observer) : view_(view), observer_(observer) {}

  void set_watcher(Watcher* watcher) { watcher_ = watcher; }
  // The time at which tasks are added from now on.
  void set_time(Time now) { now_ = now; }
  // The event stream has ended, so tasks may end unnoticed until the next snapshot.
  void note_loss() { stream_lost_at_ = std::min(stream_lost_at_, now_); }
  // The two halves of a snapshot. The view must take the snapshot's agents in before the second.
  Job take_listed(const Listing& snapshot);
  Job drop_unlisted(Time now);
  [[nodiscard]] KnownTask describe(const mesos::Task& task) const;
  void add(const mesos::Task& task, bool reachable);
  void put(const TaskKey& key, KnownTask task);
  void set_reachable(const TaskKey& key, bool reachable);
  // See KnownTask::end_unconfirmed. The ends of a removed framework's tasks are all unconfirmed.
  void end(const TaskKey& key, mesos::TaskState state, bool unconfirmed);
  void erase_framework(const std::string& framework_id);
  // Drops each task with `end_unconfirmed` once its agent has been connected for kUnconfirmedEndWait.
  void expire_unconfirmed();

  [[nodiscard]] const std::map<TaskKey, KnownTask>& all() const { return tasks_; }
  [[nodiscard]] bool has_framework(const std::string& framework_id) const;
  // The pointers last until the list changes.
  [[nodiscard]] std::vector<const Entry*> of_framework(const std::string& framework_id) const;
  [[nodiscard]] const std::vector<const Entry*>& on_agent(std::string_view agent_id) const;
  // The agents that have unreachable or missing tasks.
  [[nodiscard]] const std::map<std::string, int, std::less<>>& lost_agents() const { return lost_agents_; }

  // Drops the tasks of agents that will not return. Only the master's registry tells those from unreachable
  // ones. `gone` are the agents that it has as gone, and `listed` those that it has as admitted or
  // unreachable.
  Job note_registry(std::set<std::string> gone, std::set<std::string> listed, Time now);

 private:
  using Iterator = std::map<TaskKey, KnownTask>::iterator;
  struct ListedEnd {
    mesos::TaskState state;
    bool unconfirmed;
    Time time;  // zero unless it ended while no events came
  };

  void count(const TaskKey& key, const KnownTask& task, int sign);
  void note_listed_end(const mesos::Task& task);
  void end(Iterator task, std::optional<mesos::TaskState> state, bool unconfirmed);
  void leave_agent(const Entry& task, const std::string& agent_id);
  void erase(Iterator task, std::optional<mesos::TaskState> state = std::nullopt);

  const ClusterView& view_;
  Observer* observer_;
  Watcher* watcher_ = nullptr;
  Time now_;
  Time stream_lost_at_;  // Time::max() while events come
  mutable Interned<TaskLabels> label_sets_;
  mutable Interned<Footprint> footprints_;
  std::map<TaskKey, KnownTask> tasks_;
  ByName<std::vector<const Entry*>> by_agent_;
  std::uint32_t snapshots_ = 0;
  // The known tasks that the current snapshot lists as ended. The key has the agent's id, since a framework
  // may use a task id again.
  std::map<std::pair<TaskKey, std::string>, ListedEnd> ended_;
  std::map<TaskKey, Time> unconfirmed_;  // since when the agent has been connected
  Time next_expiry_;
  std::map<std::string, int, std::less<>> lost_agents_;
};

}  // namespace mpp
