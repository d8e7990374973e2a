#pragma once

#include <set>
#include <string>

#include "policy/archive.h"
#include "policy/cluster/launch_margins.h"
#include "policy/cluster/reservation_ledger.h"
#include "policy/cluster/task_ledger.h"
#include "policy/cluster/use_records.pb.h"

namespace mpp {

// A new master knows nothing of an agent's tasks and reservations until the agent returns, which can take ten
// minutes. While the policy has limits, this stores what frameworks hold on each agent, so that a proxy that
// starts in those minutes counts it and goes on making offers. It also stores the cluster's size, for limits
// such as `cpus: 25%`.
class LastKnownUse {
 public:
  LastKnownUse(Usage& usage, const TaskLedger& tasks, ReservationLedger& reservations,
               const ClusterView& view, Archive& archive)
      : usage_(usage), tasks_(tasks), reservations_(reservations), view_(view), archive_(archive) {}

  // Counts what was stored. Throws std::runtime_error if an entry is damaged.
  void restore(const Archived& archived);
  void follow_policy(const Policy& policy);
  // The agent's tasks or reservations have changed.
  void note_change(const std::string& agent);
  // Stops counting what was stored of the agents that the master no longer waits for.
  void snapshot_taken();
  // Whether this launch fits into a stored margin; see LaunchMargins. If not, the caller must `store` its
  // agent, and wait for the write before it sends the ACCEPT.
  [[nodiscard]] bool covers(const Usage::HolderKey& holder, const Amounts& launched);
  // Stores what is on this agent, and the launches that are on their way to it.
  void store(const std::string& agent);
  // Stores up to 200 changed agents. A *round* stores all that had changed when it began, and the next round
  // begins once those writes are durable.
  void tick();

 private:
  [[nodiscard]] AgentUseRecord record_of(const std::string& agent) const;
  void count_tasks(const std::string& agent, const AgentUseRecord& record, int sign);
  void follow_capacity();

  Usage& usage_;
  const TaskLedger& tasks_;
  ReservationLedger& reservations_;
  const ClusterView& view_;
  Archive& archive_;
  bool has_limits_ = false;
  bool has_percentages_ = false;
  bool all_stored_ = false;          // every agent's use is stored, and the archive says so
  std::set<std::string> stored_;     // the agents that have a record
  std::set<std::string> changed_;    // those whose record may be out of date
  ByName<AgentUseRecord> restored_;  // the records that count, by agent
  std::set<std::string> round_;      // the agents that this round has yet to store
  std::uint64_t round_end_ = 0;      // Archive::changes after the last round
  LaunchMargins margins_;
};

}  // namespace mpp
