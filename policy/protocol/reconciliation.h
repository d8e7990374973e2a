#pragma once

#include <map>
#include <set>
#include <string>

#include "policy/mesos/scheduler.pb.h"
#include "policy/protocol/governed_framework.h"

namespace mpp {

// A driver never learns of a gap in its subscription, so the proxy reconciles its tasks in its place.
class Reconciliation {
 public:
  explicit Reconciliation(GovernedFramework& framework) : framework_(framework) {}

  // Asks for all tasks after the next SUBSCRIBED, and by name for those that the driver takes to be live.
  void request(bool wanted) { all_due_ = known_due_ = wanted; }
  [[nodiscard]] bool due() const { return all_due_ || known_due_; }
  [[nodiscard]] bool next_call(mesos::Call& call, Time now);
  // The framework's own RECONCILE, all of whose answers it gets.
  void on_call(const mesos::Call::Reconcile& reconcile, Time now);

  void note_launch(const std::string& task, const std::string& agent);
  // True if the driver took the task to be live.
  bool forget(const std::string& task) { return tasks_.erase(task) > 0; }
  // False for a reply to the proxy's own RECONCILE that the framework is not to get.
  [[nodiscard]] bool on_status(const mesos::TaskStatus& status, Time now);

 private:
  GovernedFramework& framework_;
  std::map<std::string, std::string> tasks_;  // a driver's live ones, with their agents
  bool all_due_ = false;
  bool known_due_ = false;
  Time answers_until_;           // while answers to the proxy's own call may come
  std::set<std::string> asked_;  // the tasks that the framework has asked about meanwhile
};

}  // namespace mpp
