#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "policy/cluster/cluster_view.h"
#include "policy/cluster/usage.h"

namespace mpp {

// Counts frameworks' dynamic reservations in the usage. No operator event tells of them, so one that the
// proxy has passed on counts until a poll of the agents can have shown it.
class ReservationLedger {
 public:
  explicit ReservationLedger(Usage& usage) : usage_(usage) {}

  // `awaited`: a new master waits for the agent. Its reservations then go on counting.
  void agent_counted(const KnownAgent& agent, int sign, bool awaited);
  // Counts a reservation on an agent that may have yet to return to a new master,
  void remember(const std::string& agent, const Reserver& reserver, const Amounts& amounts);
  // until the view no longer waits for that agent.
  void forget_returned(const ClusterView& view);
  // Those that the master lists, or last listed.
  [[nodiscard]] std::map<Reserver, Amounts> on_agent(const std::string& agent) const;
  // A RESERVE has gone to the master (1), or the master has refused its call (-1).
  void expect(const std::string& agent, const Reserver& reserver, const Amounts& amounts, int sign, Time now);
  // The view has the agents as the master listed them at some time after `asked`.
  void agents_listed(Time asked);

 private:
  using Key = std::pair<std::string, Reserver>;  // with the agent's id
  struct Sums {
    Amounts listed;
    Amounts expected;
    Amounts remembered;
    Amounts counted;
  };

  void recount(const Key& key);

  Usage& usage_;
  std::map<Key, Sums> sums_;
  std::map<Key, Time> expected_since_;
  std::set<Key> remembered_;
};

}  // namespace mpp
