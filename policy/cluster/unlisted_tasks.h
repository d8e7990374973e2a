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

  // No event tells when the hidden tasks of unknown size change.
  [[nodiscard]] bool wants_snapshot(Time now) const;
  // Names the ACL that is missing. Empty while the master lists all.
  [[nodiscard]] std::string problem() const;

 private:
  struct ReportedTask {
    std::string agent_id;
    Time since;
    bool unlisted = false;
    std::optional<KnownTask> counted = {};  // only the size of one that the proxy has launched is known
  };

  [[nodiscard]] bool has_unknown_sizes() const;

  const ClusterView& view_;
  TaskLedger& ledger_;
  Archive& archive_;
  UnlistedSums sums_;
  std::map<TaskKey, ReportedTask>
      tasks_;  // that run and are not in the view, for most of them only for a moment
};

}  // namespace mpp
