#pragma once

#include <list>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/unit/policy/simulation/rule_keys.h"
#include "tests/unit/policy/simulation/scheduler.h"

namespace mpp::simulation {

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
  // A reservation counts once, whether busy or idle. With a principal only its frameworks count, and with an
  // id only that one.
  [[nodiscard]] int cpus_under_rule(Count count, const std::string& principal = "",
                                    const std::string& id = "") const;
  [[nodiscard]] int tasks_under_rule(Count count, bool with_unreachable_shares) const;
  [[nodiscard]] bool is_shared(const Agent& agent, const mesos::FrameworkInfo& framework) const;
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
