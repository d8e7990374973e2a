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

// The cluster as the master's operator API tells it: agents, frameworks and the tasks that may
// still be running. While it is not `known()`, it keeps what it last heard.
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
    // Comes last.
    virtual void snapshot_taken() = 0;
  };

  explicit ClusterView(Observer* observer = nullptr)
      : observer_(observer),
        agents_(observer, std::bind_front(&ClusterView::on_agent_moved, this)),
        tasks_(*this, observer) {}

  // Replaces everything with a snapshot that the master took no earlier than `requested`. The events after it
  // must wait until the job has ended. Until then the view is no more `known()` than it was, and errs on the
  // side of use: what is new comes in before what has ended goes, and tasks before their agent.
  Job take_snapshot(const Listing& snapshot, Time requested);
  // Replaces the agents with the answer to a poll: no event tells of changed totals or lost agents. The
  // `newer` agents stay as they are, since an event about them came after the question.
  Job take_agents(const Listing& listing, const AgentList::Ids& newer);
  // `take_snapshot` in one piece.
  void reset(const State& state, Time requested);
  // Notes which frameworks were connected at some time after `asked`, but for the `newer` ones.
  void note_connections(const mesos::OperatorResponse::GetFrameworks& listed, const AgentList::Ids& newer,
                        Time asked);
  // The master's registry has this awaited agent as gone. The master goes on listing it as recovered.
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
  // Known, and no agent has yet to bring its tasks back to a new master.
  [[nodiscard]] bool complete() const { return known_ && !recovering_; }
  [[nodiscard]] bool ever_complete() const { return ever_complete_; }
  // A task or an agent was lost or has returned. Only the next GET_STATE snapshot tells which tasks still
  // run.
  [[nodiscard]] bool in_doubt() const { return in_doubt_; }
  [[nodiscard]] Time snapshot_time() const { return snapshot_time_; }
  // Whether a framework is connected is known as of this time.
  [[nodiscard]] Time frameworks_time() const { return frameworks_time_; }
  // Nothing while it is unknown, and for a master without a fault domain.
  [[nodiscard]] const std::optional<std::string>& master_region() const { return master_region_; }

  [[nodiscard]] const ByName<KnownAgent>& agents() const { return agents_.all(); }
  [[nodiscard]] const AgentList& agent_list() const { return agents_; }
  // By id, the serialised AgentInfo of each that has yet to return to a new master.
  [[nodiscard]] const std::map<std::string, std::string>& awaited_agents() const { return awaited_; }
  [[nodiscard]] const KnownAgent* agent(std::string_view id) const;
  [[nodiscard]] const ByName<FrameworkMessage>& frameworks() const { return frameworks_; }
  [[nodiscard]] const FrameworkMessage* framework(std::string_view id) const;
  [[nodiscard]] TaskList& tasks() { return tasks_; }
  [[nodiscard]] const TaskList& tasks() const { return tasks_; }
  // What the master cannot tell of the agents' volumes and reservations.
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
  AgentList::Ids gone_;
  ByName<FrameworkMessage> frameworks_;
  TaskList tasks_;
  Owners owners_;
};

}  // namespace mpp
