#pragma once

#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/unit/policy/simulation/scheduler.h"

namespace mpp::simulation {

// The one rule of a simulated policy, in a form that the checks can read without the proxy's code. It governs
// the frameworks whose names start with "in". Zero stands for a key that is left out.
struct RuleKeys {
  std::string role = {};
  std::string rack = {};
  int total_cpus = 0;
  int cpus_per_framework = 0;
  int seats = 0;  // a pool, of which each task takes one
  int max_run_seconds = 0;
  bool reclaim = false;

  [[nodiscard]] static RuleKeys any(Timeline& timeline, bool operator_api);
  [[nodiscard]] static bool governs(const std::string& framework_name) {
    return framework_name.starts_with("in");
  }
  [[nodiscard]] std::string policy() const;
};

// What the proxy promises, judged by what is true in the cluster. Each check throws BrokenPromise.
class Promises {
 public:
  Promises(const Timeline& timeline, const Cluster& cluster, const std::list<Scheduler>& schedulers)
      : timeline_(timeline), cluster_(cluster), schedulers_(schedulers) {}

  void on_policy(const RuleKeys& keys);
  void on_agent_return() { used_at_reload_ = std::max(used_at_reload_, cpus_under_rule(Count::kAll)); }
  void on_sent(const mesos::Call& call);

  // Safety, at each step that could break it.
  void check_launch(const Task& task);
  void check_growth(const std::string& subject, const Use& use) const;
  void check_shown(const Line& line, const mesos::Offer& offer, const std::list<LinePtr>& lines) const;
  void check_kill(const Task& task) const;
  void check_removal(const Task& task) const;
  // Liveness, when all is quiet.
  void check_rest(const Master& master) const;

 private:
  // The proxy cannot know at once that an unreachable agent has brought its tasks back, nor that a launch has
  // started an executor anew.
  enum class Count { kAll, kWhatTheProxyMustKnow };
  struct InForce {
    RuleKeys keys;
    Time until = Time::max();
  };

  // A launch or a KILL that was right under one policy may reach the master under the next.
  template <typename Test>
  [[nodiscard]] bool lately(const Test& test) const;
  [[nodiscard]] const Scheduler& owner(const Task& task) const;
  [[nodiscard]] bool is_due(const Task& task) const;
  [[nodiscard]] int most_cpus(const RuleKeys& keys) const;
  // With a `framework`, only its own. A reservation counts once, whether busy or idle.
  [[nodiscard]] int cpus_under_rule(Count count, const mesos::FrameworkInfo* framework = nullptr) const;
  [[nodiscard]] int seats_taken(Count count) const;
  [[nodiscard]] bool counts_on(const Agent& agent, Count count) const;
  void check_waiting(const Scheduler& scheduler, const mesos::FrameworkInfo& at_master) const;

  const Timeline& timeline_;
  const Cluster& cluster_;
  const std::list<Scheduler>& schedulers_;
  std::vector<InForce> policies_;
  std::set<std::string> due_kills_;       // such a KILL is repeated, whatever the policy by then
  std::map<std::string, Time> launches_;  // when the proxy sent them
  int used_at_reload_ = 0;
};

}  // namespace mpp::simulation
