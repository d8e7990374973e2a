#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

#include "policy/ending/framework_claims.h"
#include "policy/ending/own_kills.h"
#include "policy/ending/reclaims.h"
#include "policy/ending/reservation_claims.h"
#include "policy/ending/run_times.h"

namespace mpp {

// Ends tasks where a key or an order says so, and empties agents. It connects the parts in this folder.
class Ending final : TaskList::Watcher {
 public:
  using Surroundings = EndingSurroundings;
  // What sessions have to look at after a tick.
  struct Changes {
    std::set<std::string> frameworks;        // these have calls to send
    std::unordered_set<std::string> agents;  // offers of these that are held may have to be rescinded
  };

  // Throws std::runtime_error if a stored entry is damaged.
  Ending(Surroundings surroundings, const Archived& archived);
  Ending(Ending&&) = delete;
  ~Ending() override;

  // Call after the ledgers' tick.
  [[nodiscard]] Changes tick(const ClusterContext& cluster, Time now);
  // Call with each new policy.
  void set_policy(const Policy& policy, Time now);

  // For the order `evict`. Those of the tasks that the view lists, with the rest of their task groups.
  [[nodiscard]] std::vector<TaskKey> with_groups(const std::vector<TaskKey>& tasks) const;
  // Stores when they started, by which the next process tells them from later tasks with the same ids.
  void store_starts(const std::vector<TaskKey>& tasks);
  // Ends just those. A task that another order is ending stays with that order.
  void evict(const std::shared_ptr<const OrderNote>& order, const std::vector<TaskKey>& tasks, Time now);
  // Spares the tasks of the orders that no longer stand, unless a KILL has gone out.
  void keep_evictions(const std::function<bool(const std::string& order)>& stands);

  [[nodiscard]] OwnKills& kills() { return kills_; }
  [[nodiscard]] const OwnKills& kills() const { return kills_; }
  [[nodiscard]] const FirstKnown& first_known() const { return first_known_; }
  [[nodiscard]] const RunTimes& run_times() const { return run_times_; }
  [[nodiscard]] const Reclaims& reclaims() const { return reclaims_; }
  [[nodiscard]] const AgentClaims& claims() const { return claims_; }
  [[nodiscard]] ReservationClaims& reservation_claims() { return reservation_claims_; }
  [[nodiscard]] const ReservationClaims& reservation_claims() const { return reservation_claims_; }
  [[nodiscard]] const FrameworkClaims& framework_claims() const { return framework_claims_; }

 private:
  void task_listed(const TaskKey& key, KnownTask& task) override;
  void task_completed(const TaskKey& key, const std::string& agent_id, Time end) override {
    first_known_.on_completed(key, agent_id, end);
  }
  void task_gone(const TaskKey& key, const KnownTask& task) override;
  [[nodiscard]] std::vector<TaskUnit> listed_units(const std::vector<TaskKey>& tasks) const;

  Surroundings around_;
  StreamNews news_{around_.ledgers.view.tasks()};
  FirstKnown first_known_;
  OwnKills kills_;
  RunTimes run_times_{around_, kills_};
  Reclaims reclaims_;
  AgentClaims claims_;
  ReservationClaims reservation_claims_;
  FrameworkClaims framework_claims_{around_, claims_};
};

// Each key of the policy that ends tasks, by its entry's name. Audited ones end none, and are left out.
[[nodiscard]] std::set<OwnKills::Cause> ending_keys(const Policy& policy);

}  // namespace mpp
