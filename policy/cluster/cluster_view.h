#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "policy/mesos/agent_facts.h"
#include "policy/mesos/operator.pb.h"
#include "policy/time.h"

namespace mpp {

[[nodiscard]] AgentFacts facts_of(const mesos::AgentInfo& info, const Amounts* totals);

// The cluster as the master's operator API tells it: agents, frameworks and the tasks that may
// still be running. While it is not `known()`, it keeps what it last heard.
class ClusterView {
 public:
  using AgentMessage = mesos::OperatorResponse::GetAgents::Agent;
  using FrameworkMessage = mesos::OperatorResponse::GetFrameworks::Framework;

  struct Agent {
    AgentMessage message;  // as the master sent it, with every resource in normal form
    Amounts totals;        // over all roles, without revocable resources

    [[nodiscard]] AgentFacts facts() const;
  };

  // Live or unreachable.
  struct Task {
    std::string agent_id;
    std::vector<std::string> pool_labels;  // the values of its kPoolLabel labels

    bool operator==(const Task&) const = default;
  };
  using TaskKey = std::pair<std::string, std::string>;  // framework id, task id

  // Hears of each change as it is made. A snapshot is reported as its difference from the last.
  class Observer {
   public:
    virtual ~Observer() = default;
    // A changed agent is counted out (-1) and in again (1), at the same address.
    virtual void agent_counted(const Agent& agent, int sign) = 0;
    virtual void task_added(const TaskKey& key, const Task& task) = 0;
    virtual void task_removed(const TaskKey& key, const Task& task) = 0;
  };

  struct NameHash : std::hash<std::string_view> {
    using is_transparent = void;
  };
  template <typename T>
  using ById = std::unordered_map<std::string, T, NameHash, std::equal_to<>>;

  explicit ClusterView(Observer* observer = nullptr) : observer_(observer) {}

  // Replaces everything with a snapshot that the master took no earlier than `requested`.
  void reset(const mesos::OperatorResponse::GetState& state, Time requested);
  // The same for all but the agents, which the caller brings up to date itself.
  void reset_all_but_agents(const mesos::OperatorResponse::GetState& state, Time requested);
  // Any event but SUBSCRIBED.
  void apply(const mesos::OperatorEvent& event);
  // Replaces the agents with the answer to a poll: no event tells of changed totals or lost agents.
  void update_agents(const mesos::OperatorResponse::GetAgents& agents);
  // The event stream has ended.
  void lose() { known_ = false; }

  [[nodiscard]] bool known() const { return known_; }
  // Known, and no agent has yet to bring its tasks back to a new master.
  [[nodiscard]] bool complete() const { return known_ && !recovering_; }
  // A task was reported lost since the last snapshot, and is kept until the next one says more.
  [[nodiscard]] bool in_doubt() const { return in_doubt_; }
  [[nodiscard]] Time snapshot_time() const { return snapshot_time_; }
  // Changes whenever an agent comes or goes, or its facts change.
  [[nodiscard]] std::uint64_t agents_version() const { return agents_version_; }

  [[nodiscard]] const ById<Agent>& agents() const { return agents_; }
  [[nodiscard]] const Agent* agent(std::string_view id) const;
  [[nodiscard]] const ById<FrameworkMessage>& frameworks() const { return frameworks_; }
  [[nodiscard]] const FrameworkMessage* framework(std::string_view id) const;
  [[nodiscard]] const std::map<TaskKey, Task>& tasks() const { return tasks_; }
  // Whether some agent has two attributes of this name.
  [[nodiscard]] bool repeats(std::string_view attribute) const { return repeated_.contains(attribute); }

 private:
  void put_agent(const AgentMessage& message);
  void erase_agent(const std::string& id);
  void count_agent(const Agent& agent, int sign);
  void put_task(const TaskKey& key, Task task);
  void update_task(const TaskKey& key, mesos::TaskState state);
  std::map<TaskKey, Task>::iterator erase_task(std::map<TaskKey, Task>::iterator task);

  Observer* observer_;
  bool known_ = false;
  bool recovering_ = false;
  bool in_doubt_ = false;
  Time snapshot_time_;
  std::uint64_t agents_version_ = 0;
  ById<Agent> agents_;
  ById<FrameworkMessage> frameworks_;
  std::map<TaskKey, Task> tasks_;
  std::map<std::string, int, std::less<>> repeated_;
};

inline constexpr std::string_view kPoolLabel = "mesos-policy-proxy/pool";

}  // namespace mpp
