#pragma once

// `tasks.max_run_time`.

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "policy/ending/own_kills.h"

namespace mpp {

// The rules and guards that bound how long one framework's tasks run, in whichever role they are.
class RunTimeLimits {
 public:
  struct Passed {
    const Entry* entry;
    Time at;
  };

  // The framework's record and terms must outlive it.
  RunTimeLimits(const Ledgers& ledgers, const FrameworkRecord& framework, const Terms& terms, Time now)
      : ledgers_(ledgers), framework_(framework), terms_(terms), now_(now) {}

  // When each limit that may end the task runs out, if that is no later than `by`. The earliest is first, and
  // audited ones are among them.
  [[nodiscard]] std::vector<Passed> passed(const TaskList::Entry& task, Time by);

 private:
  struct InRole {
    std::shared_ptr<const RoleTerms> terms;
    std::vector<std::pair<const Entry*, const RoleTerms*>> limits;
  };

  const InRole& in_role(const std::string& real);

  const Ledgers& ledgers_;
  const FrameworkRecord& framework_;
  const Terms& terms_;
  Time now_;
  std::map<std::string, InRole> roles_;
};

// Goes round all tasks, and ends those that have run for too long.
class RunTimes {
 public:
  // Tasks that are due and cannot be ended now.
  struct Overdue {
    int tasks = 0;
    Time since = Time::max();
  };

  RunTimes(const EndingSurroundings& around, OwnKills& kills) : around_(around), kills_(kills) {}

  void on_policy(const Policy& policy);
  void on_gone(const TaskKey& task) { audited_.erase(task); }
  void tick(const Policy& policy, Time now);

  // Some entry of the policy has the key.
  [[nodiscard]] bool wanted() const { return wanted_; }
  // By the entry's name, as of the last round.
  [[nodiscard]] const std::map<std::string, Overdue>& overdue() const { return overdue_; }

 private:
  void judge(const TaskList::Entry& task, RunTimeLimits& limits, Time now);

  const EndingSurroundings& around_;
  OwnKills& kills_;
  bool wanted_ = false;
  TaskKey next_;  // where this round goes on
  Time next_round_;
  std::map<std::string, Overdue> overdue_;
  std::map<std::string, Overdue> counting_;
  std::map<TaskKey, std::set<std::string>> audited_;  // the entries that have reported each task
};

}  // namespace mpp
