#pragma once

#include <map>
#include <memory>
#include <string>

#include "policy/cluster/ledgers.h"
#include "policy/findings.h"
#include "policy/protocol/departures.h"
#include "policy/protocol/policy_in_force.h"
#include "policy/protocol/session.h"

namespace mpp {

class Ending;

// Owns what all sessions share, and tells them of each change. It must outlive them.
class Governor {
 public:
  using Sessions = decltype(SessionTable::by_id);

  // Reads the stored frameworks, policies, executors and pools, and throws std::runtime_error if
  // one is damaged. Frameworks that were subscribed are absent until they open or resume a session.
  Governor(std::shared_ptr<const Policy> policy, GovernorOptions options, Findings& findings,
           Archive& archive, const Archived& archived);
  ~Governor();

  [[nodiscard]] const std::shared_ptr<const Policy>& policy() const { return in_force_.policy(); }
  // Sessions take the new policy over the next ticks, paced.
  void set_policy(std::shared_ptr<const Policy> policy, Time now);
  // No session is still under an older policy.
  [[nodiscard]] bool policy_applied() const;

  // Call every 100 ms. It is cheap when nothing has changed.
  void tick(Time now);

  // The operator client feeds it, and sessions see its changes at the next tick.
  [[nodiscard]] ClusterView& view() { return ledgers_.view; }
  [[nodiscard]] const ClusterView& view() const { return ledgers_.view; }
  // Only a new snapshot can show an executor, or that a launch will never appear in the view.
  [[nodiscard]] bool wants_snapshot(Time now) const;

  // Subscribed sessions, by framework id.
  [[nodiscard]] const Sessions& sessions() const { return sessions_.by_id; }
  // Every framework that may still exist at the master, by id. One with neither a session nor
  // `left_at` lives on the failover grace.
  [[nodiscard]] const FrameworkRegistry::Records& records() const { return frameworks_.records(); }

  // For the engine's stages: the cluster as it is, and as if nothing ran.
  [[nodiscard]] const ClusterContext& cluster_context() const { return in_force_.cluster_context(); }
  [[nodiscard]] const IdleCluster& idle_cluster() const { return in_force_.idle_cluster(); }
  [[nodiscard]] PolicyInForce& in_force() { return in_force_; }
  [[nodiscard]] const PolicyInForce& in_force() const { return in_force_; }
  [[nodiscard]] Departures& departures() { return departures_; }
  [[nodiscard]] const Departures& departures() const { return departures_; }
  [[nodiscard]] Ledgers& ledgers() { return ledgers_; }
  [[nodiscard]] const Ledgers& ledgers() const { return ledgers_; }
  [[nodiscard]] FrameworkRegistry& frameworks() { return frameworks_; }
  [[nodiscard]] const FrameworkRegistry& frameworks() const { return frameworks_; }
  [[nodiscard]] Ending& ending() { return *ending_; }
  [[nodiscard]] const Ending& ending() const { return *ending_; }

  [[nodiscard]] SessionContext session_context();
  // Reports a subscription that is refused before it has a session, or by the master's HTTP status, with the
  // rule and the roles that it would have had. `detail` is what the framework is told.
  void report_turned_away(const mesos::Call::Subscribe& subscribe, const Peer& peer, Reason reason,
                          std::string_view detail);
  // The latest time that it has been told.
  [[nodiscard]] Time now() const { return sessions_.now; }
  void advance(Time now) { sessions_.advance(now); }

 private:
  void begin_revision(Time now);
  void sweep(Time now);
  void refresh_absent(const std::string& id, Time now);
  [[nodiscard]] Time serving_since(const std::string& id) const;
  [[nodiscard]] Charges charges(const std::string& framework, const std::string& role) const;

  Findings& findings_;
  SessionTable sessions_;
  Ledgers ledgers_;
  FrameworkRegistry frameworks_;
  PolicyInForce in_force_;
  Departures departures_;
  std::unique_ptr<Ending> ending_;
  bool sweep_again_ = false;
  Time next_expiry_;
};

}  // namespace mpp
