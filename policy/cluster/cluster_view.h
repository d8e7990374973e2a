#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "policy/cluster/agent_list.h"
#include "policy/cluster/task_list.h"
#include "policy/mesos/agent_facts.h"
#include "policy/mesos/operator.pb.h"
#include "policy/resources/owners.h"
#include "policy/text/by_name.h"
#include "policy/time.h"

namespace mpp {

[[nodiscard]] AgentFacts facts_of(const mesos::AgentInfo& info, const Amounts* totals);

// The cluster as the master's operator API reports it: agents, frameworks, and the tasks that may still be
// running. It is `known()` from a snapshot until the event stream ends, and then keeps its last contents.
class ClusterView {
 public:
  using AgentMessage = KnownAgent::Message;
  using FrameworkMessage = mesos::OperatorResponse::GetFrameworks::Framework;
  using State = mesos::OperatorResponse::GetState;

  // Hears of each change as it is made. A snapshot is reported as its difference from the last.
  class Observer : public TaskList::Observer, public AgentList::Observer {
   public:
    virtual void framework_removed(const std::string& id) = 0;
    // A task has been added that names an executor of its framework.
    virtual void executor_named(const mesos::Task& task) = 0;
    virtual Job executors_listed(const Listing& snapshot, Time requested) = 0;
    // Called after all other calls for a snapshot.
    virtual void snapshot_taken() = 0;
  };

  explicit ClusterView(Observer* observer = nullptr)
      : observer_(observer),
        agents_(observer, std::bind_front(&ClusterView::on_agent_moved, this)),
        tasks_(*this, observer) {}

  // Replaces everything with a snapshot that the master took no earlier than `requested`. Later events must
  // wait until the job has ended, and `known()` does not change until then. While the job pauses, use may be
  // counted too high but never too low: new tasks are added before ended ones are dropped, and before their
  // agents.
  Job take_snapshot(const Listing& snapshot, Time requested);
  // Replaces the agents with the answer to a GET_AGENTS, since no event tells of changed totals or lost
  // agents. The `newer` agents stay as they are: an event about them has come since the call was sent.
  Job take_agents(const Listing& listing, const AgentList::Ids& newer);
  // `take_snapshot` in one piece.
  void reset(const State& state, Time requested);
  // Takes `active` and `connected` from a GET_FRAMEWORKS that was sent at `asked`. `newer` is as above.
  void note_connections(const mesos::OperatorResponse::GetFrameworks& listed, const AgentList::Ids& newer,
                        Time asked);
  // An operator has marked this awaited agent as gone. Only the master's registry shows that; GET_AGENTS goes
  // on listing it in `recovered_agents`.
  void note_gone(const std::string& agent_id);
  // Any event but SUBSCRIBED.
  void apply(const mesos::OperatorEvent& event);
  // The event stream has ended.
  void lose() {
    known_ = false;
    tasks_.note_loss();
  }
  void learn_master(const mesos::MasterInfo& master);

  [[nodiscard]] bool known() const { return known_; }
  // Known, and no agent was awaited at the last snapshot, so that every running task is listed.
  [[nodiscard]] bool complete() const { return known_ && !recovering_; }
  [[nodiscard]] bool ever_complete() const { return ever_complete_; }
  // A task or an agent was lost, or has come back. Only the next snapshot tells which tasks still run.
  [[nodiscard]] bool in_doubt() const { return in_doubt_; }
  [[nodiscard]] Time snapshot_time() const { return snapshot_time_; }
  // The time as of which the frameworks' `connected` flags are right.
  [[nodiscard]] Time frameworks_time() const { return frameworks_time_; }
  // Nothing while it is unknown, and for a master without a fault domain.
  [[nodiscard]] const std::optional<std::string>& master_region() const { return master_region_; }

  [[nodiscard]] const ByName<KnownAgent>& agents() const { return agents_.all(); }
  [[nodiscard]] const AgentList& agent_list() const { return agents_; }
  // The agents that have yet to reregister after a master failover: by id, each one's serialised AgentInfo.
  [[nodiscard]] const std::map<std::string, std::string>& awaited_agents() const { return awaited_; }
  [[nodiscard]] const KnownAgent* agent(std::string_view id) const;
  [[nodiscard]] const ByName<FrameworkMessage>& frameworks() const { return frameworks_; }
  [[nodiscard]] const FrameworkMessage* framework(std::string_view id) const;
  [[nodiscard]] TaskList& tasks() { return tasks_; }
  [[nodiscard]] const TaskList& tasks() const { return tasks_; }
  // Which role each volume and labelled reservation was made in, where several roles are mapped to one.
  [[nodiscard]] Owners& owners() { return owners_; }
  [[nodiscard]] const Owners& owners() const { return owners_; }
  // What these resources of a framework's task or executor come to.
  [[nodiscard]] Footprint footprint(const std::string& framework_id, const Resources& resources) const;

 private:
  Job take_awaited(const Listing& listing, const AgentList::Ids& newer);
  void on_agent_moved(const std::string& id, bool added);
  void put_framework(const FrameworkMessage& framework);
  void remove_framework(const std::string& id);
  void add_task(const mesos::Task& task);
  void update_task(const TaskKey& key, mesos::TaskState state, bool unconfirmed);

  Observer* observer_;
  bool known_ = false;
  bool recovering_ = false;
  bool ever_complete_ = false;
  bool in_doubt_ = false;
  Time snapshot_time_;
  Time frameworks_time_;
  std::optional<std::string> master_region_;
  AgentList agents_;
  std::map<std::string, std::string> awaited_;
  AgentList::Ids gone_;  // see `note_gone`
  ByName<FrameworkMessage> frameworks_;
  TaskList tasks_;
  Owners owners_;
};

}  // namespace mpp
