#pragma once

#include <map>
#include <memory>
#include <string>

#include "policy/archive.h"
#include "policy/cluster/cluster_view.h"
#include "policy/findings.h"
#include "policy/session/session.h"
#include "policy/session/verdict.h"

namespace mpp {

struct GovernorOptions {
  Duration failover_grace = std::chrono::hours(24);
  bool pushdown = true;  // false where the "master" may be another proxy
};

struct PoolStatus {
  std::string name;
  Milli capacity = 0;
  Milli used = 0;
  Milli reserved = 0;  // set aside for roles, by the policy or by frameworks
};

// What all sessions share: the policy in force, the cluster view, the pools and the memory of
// frameworks. It must outlive them.
class Governor {
 public:
  // Reads the keys under "framework/", "executor/" and "pool/", and throws std::runtime_error if
  // one is damaged. Frameworks that were subscribed are absent until they open or resume a session.
  Governor(std::shared_ptr<const Policy> policy, GovernorOptions options, Findings& findings,
           Archive& archive, const Archived& archived);
  ~Governor();

  [[nodiscard]] const std::shared_ptr<const Policy>& policy() const;
  // Sessions take the new policy over the next ticks, paced.
  void set_policy(std::shared_ptr<const Policy> policy, Time now);
  // No session is still under an older policy.
  [[nodiscard]] bool policy_applied() const;

  // Call every 100 ms. It is cheap when nothing has changed.
  void tick(Time now);

  // The operator client feeds it, and sessions see its changes at the next tick.
  [[nodiscard]] ClusterView& view();
  [[nodiscard]] const ClusterView& view() const;
  // A launch has not shown up in the view, and only a new snapshot can tell that it never will.
  [[nodiscard]] bool wants_snapshot(Time now) const;

  // Subscribed sessions, by framework id.
  [[nodiscard]] const std::map<std::string, Session*, std::less<>>& sessions() const;
  // Every framework that may still exist at the master, by id. One with neither a session nor
  // `left_at` lives on the failover grace. One with `left_at` is dropped when its time-out has run.
  [[nodiscard]] const std::map<std::string, FrameworkRecord, std::less<>>& records() const;
  // Drops the record of a framework without a session, which the master no longer knows.
  void forget(const std::string& framework_id);
  // Sets `left_at` for a framework without a session, whose own time-out is back in effect.
  void mark_left(const std::string& framework_id, Time now);

  // The one judgement of an agent, for offers and for explanations alike.
  [[nodiscard]] Verdict judge(const Session& session, const AgentFacts& agent, Time now) const;
  // How many agents in the view pass the rule's constraints and are not dedicated to others.
  [[nodiscard]] std::size_t eligible_agents(const Rule& rule) const;
  [[nodiscard]] std::vector<PoolStatus> pools() const;
  // How much of the pool the session could draw now, in its best role.
  [[nodiscard]] Milli pool_available(const Session& session, const std::string& pool) const;
};

}  // namespace mpp
