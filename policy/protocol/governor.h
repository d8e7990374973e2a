#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "policy/cluster/ledgers.h"
#include "policy/engine/offers/first_pick.h"
#include "policy/engine/pushdowns.h"
#include "policy/findings.h"
#include "policy/protocol/framework_registry.h"
#include "policy/protocol/session.h"

namespace mpp {

class Ending;

struct GovernorOptions {
  Duration failover_grace = std::chrono::hours(24);
  bool pushdown = true;                // false where the "master" may be another proxy
  PolicyLoader load_policy = nullptr;  // for the former policies that frameworks are still under
};

// What all sessions share: the policy in force, the ledgers of the cluster and the registry of frameworks.
// It tells them of each change. It must outlive them.
class Governor {
 public:
  using Sessions = std::map<std::string, Session*, std::less<>>;

  // Reads the stored frameworks, policies, executors and pools, and throws std::runtime_error if
  // one is damaged. Frameworks that were subscribed are absent until they open or resume a session.
  Governor(std::shared_ptr<const Policy> policy, GovernorOptions options, Findings& findings,
           Archive& archive, const Archived& archived);
  ~Governor();

  [[nodiscard]] const std::shared_ptr<const Policy>& policy() const { return idle_->policy(); }
  // Sessions take the new policy over the next ticks, paced.
  void set_policy(std::shared_ptr<const Policy> policy, Time now);
  // No session is still under an older policy.
  [[nodiscard]] bool policy_applied() const;
  // Rises with each new policy, and at each edge of a guard's window. Never zero.
  [[nodiscard]] std::uint64_t edition() const { return edition_; }

  // Call every 100 ms. It is cheap when nothing has changed.
  void tick(Time now);

  // The operator client feeds it, and sessions see its changes at the next tick.
  [[nodiscard]] ClusterView& view() { return ledgers_.view; }
  [[nodiscard]] const ClusterView& view() const { return ledgers_.view; }
  // The framework has left since the master last listed them, and the view still has it as connected: a
  // master sends no event when a framework disconnects.
  [[nodiscard]] bool departure_unseen(const FrameworkRecord& record) const;
  [[nodiscard]] bool any_departure_unseen() const;
  // Only a new snapshot can show an executor, or that a launch will never appear in the view.
  [[nodiscard]] bool wants_snapshot(Time now) const;

  // Subscribed sessions, by framework id.
  [[nodiscard]] const Sessions& sessions() const { return sessions_; }
  // Every framework that may still exist at the master, by id. One with neither a session nor
  // `left_at` lives on the failover grace. One with `left_at` is dropped when its time-out has run.
  [[nodiscard]] const FrameworkRegistry::Records& records() const { return frameworks_.records(); }
  // Drops the record of a framework without a session that the master does not know, unless agents may
  // yet bring its tasks back: then it counts as having left.
  void forget(const std::string& framework_id);
  // Sets `left_at` for a framework without a session, whose own time-out is back in effect.
  void mark_left(const std::string& framework_id, Time now);

  // For the engine's stages: the cluster as it is, and as if nothing ran.
  [[nodiscard]] const Circumstances& circumstances() const { return *live_; }
  [[nodiscard]] const IdleCluster& idle_cluster() const { return *idle_; }
  [[nodiscard]] Ledgers& ledgers() { return ledgers_; }
  [[nodiscard]] const Ledgers& ledgers() const { return ledgers_; }
  [[nodiscard]] FrameworkRegistry& frameworks() { return frameworks_; }
  [[nodiscard]] const FrameworkRegistry& frameworks() const { return frameworks_; }
  [[nodiscard]] Ending& ending() { return *ending_; }
  [[nodiscard]] const Ending& ending() const { return *ending_; }

  // For sessions.
  [[nodiscard]] const GovernorOptions& options() const { return options_; }
  [[nodiscard]] Findings& findings() { return findings_; }
  [[nodiscard]] LiveCluster live_cluster() { return {ledgers_, first_picks_, live_}; }
  [[nodiscard]] Pushdown pushdown(const Terms& terms) { return pushdowns_.of(terms, *live_); }
  // The latest time that it has been told.
  [[nodiscard]] Time now() const { return now_; }
  void advance(Time now) { now_ = std::max(now_, now); }
  // Makes it the session of its id, in place of any other.
  void enrol(Session& session);
  void withdraw(const Session& session) { sessions_.erase(session.id()); }
  void set_alarm(const Session& session, Time time) { alarms_.emplace(time, session.id()); }
  // The master has removed the framework for good.
  void note_removed(const std::string& framework_id);

 private:
  void begin_edition(Time now);
  void follow_view();
  void sweep(Time now);
  void refresh_absent(const std::string& id, Time now);
  void expire_records(Time now);
  [[nodiscard]] bool may_have_tasks(const std::string& framework_id) const;
  void erase_framework(const std::string& id);
  [[nodiscard]] Charges charges(const std::string& framework, const std::string& role) const;

  GovernorOptions options_;
  Findings& findings_;
  Time now_;
  std::unique_ptr<IdleCluster> idle_;
  std::unique_ptr<Circumstances> live_;
  Ledgers ledgers_;
  FrameworkRegistry frameworks_;
  FirstPicks first_picks_;
  std::unique_ptr<Ending> ending_;
  Pushdowns pushdowns_;
  Sessions sessions_;
  std::multimap<Time, std::string> alarms_;
  std::set<std::string> removed_;  // by the master, while they had a session

  std::uint64_t edition_ = 0;
  Time next_edge_;
  std::deque<std::string> sweep_;  // frameworks that have yet to catch up with a change
  bool sweep_again_ = false;
  // What the sessions have been told of.
  bool view_known_ = false;
  Time snapshot_;
  std::set<std::string> repeated_attributes_;
  Time next_expiry_;
};

}  // namespace mpp
