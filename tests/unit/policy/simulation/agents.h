#pragma once

#include <functional>
#include <set>
#include <string>

#include "policy/mesos/scheduler.pb.h"
#include "tests/unit/policy/simulation/cluster.h"

namespace mpp::simulation {

// Tasks and executors on the agents, from a launch to the acknowledgement of its last status, and what the
// master tells of them.
class Agents {
 public:
  struct Outlets {
    std::function<void(const std::string& framework, const mesos::Event&)> send;  // if it is connected
    std::function<void(const mesos::OperatorEvent&)> publish;
    std::function<void(const Task&)> on_kill;
  };

  Agents(Timeline& timeline, Cluster& cluster, Outlets outlets)
      : timeline_(timeline), cluster_(cluster), outlets_(std::move(outlets)) {}

  // Frameworks' calls. `use` is what the task takes.
  const Task& launch(const Use& use, const mesos::TaskInfo& info);
  void kill(const std::string& framework, const std::string& task_id);
  void shut_down(const Cluster::ExecutorKey& executor);
  void reconcile(const mesos::FrameworkInfo& framework, const mesos::Call::Reconcile& reconcile);
  void acknowledge(const mesos::Call::Acknowledge& acknowledge);
  // An update of the master's own, which is neither acknowledged nor sent again.
  void report(const std::string& framework, const std::string& task_id, const std::string& agent_id,
              mesos::TaskState state, mesos::TaskStatus::Reason reason) const;

  // The master's doing. `release` is as 10602 for 1.6.2.
  void update_framework(const mesos::FrameworkInfo& framework);
  void resend_updates(const std::string& framework) const;
  void mark_unreachable(Agent& agent, int release);
  void admit(Agent& agent, int release);
  void fail_over();
  void list(mesos::OperatorResponse::GetState& state) const;
  void describe(const Agent& agent, mesos::OperatorResponse::GetAgents::Agent& out) const;

 private:
  [[nodiscard]] bool is_known(const Use& use) const { return cluster_.agents.at(use.agent).registered(); }
  void update(const std::string& task_id, mesos::TaskState state);
  void end_soon(Task& task);
  void exit_if_idle(const Cluster::ExecutorKey& key);
  void publish(const mesos::Task& task, bool added) const;
  void forward_update(const Task& task) const;
  void keep_completed(const mesos::Task& task);

  Timeline& timeline_;
  Cluster& cluster_;
  Outlets outlets_;
  std::map<Cluster::ExecutorKey, Time> exits_;
  // What the leading master remembers.
  std::deque<mesos::Task> completed_;
  std::map<std::string, mesos::Task> unreachable_;
  std::set<std::string> marked_unreachable_;  // agents
};

}  // namespace mpp::simulation
