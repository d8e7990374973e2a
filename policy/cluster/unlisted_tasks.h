#pragma once

#include <map>
#include <optional>
#include <string>

#include "policy/cluster/cluster_view.h"
#include "policy/cluster/task_ledger.h"
#include "policy/cluster/unlisted_sums.h"

namespace mpp {

// A master leaves out of its answers, without a word, the tasks that its ACLs hide from the proxy's
// principal. This learns of such tasks from the status updates that their frameworks get, and counts each
// until its terminal update.
class UnlistedTasks {
 public:
  UnlistedTasks(const ClusterView& view, Usage& usage, TaskLedger& ledger, Archive& archive)
      : view_(view), ledger_(ledger), archive_(archive), sums_(view, usage) {}

  // Throws std::runtime_error if a stored entry is damaged.
  void restore(const Archived& archived);
  void on_status(const std::string& framework_id, const mesos::TaskStatus& status, Time now);
  // The task has ended, or the master lists it after all.
  void forget(const TaskKey& key);
  void erase_framework(const std::string& framework_id);
  // Called while a snapshot is taken in, and when it has been. The second must come before
  // TaskLedger::snapshot_taken.
  Job note_ended(const Listing& snapshot);
  void snapshot_taken();

  // True every 5 seconds while some hidden task's size is unknown, since only a snapshot shows its use.
  [[nodiscard]] bool wants_snapshot(Time now) const;
  // A sentence that names the missing ACL. Empty while the master lists all tasks.
  [[nodiscard]] std::string problem() const;

 private:
  struct ReportedTask {
    std::string agent_id;
    Time since;                             // of its first status update
    bool unlisted = false;                  // a later snapshot has lacked it
    std::optional<KnownTask> counted = {};  // set if the proxy saw the launch, and so knows the size
  };

  [[nodiscard]] bool has_unknown_sizes() const;

  const ClusterView& view_;
  TaskLedger& ledger_;
  Archive& archive_;
  UnlistedSums sums_;
  // Tasks that have had an update and are not in the view. Most enter the view a moment later.
  std::map<TaskKey, ReportedTask> tasks_;
};

}  // namespace mpp
