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

  // The view has added or removed an agent. If the agent is `awaited`, its reservations go on counting.
  void agent_counted(const KnownAgent& agent, int sign, bool awaited);
  // Counts a reservation on an agent that may be awaited, until `forget_returned` finds that it is not.
  void remember(const std::string& agent, const Reserver& reserver, const Amounts& amounts);
  void forget_returned(const ClusterView& view);
  // The reservations that count on this agent.
  [[nodiscard]] std::map<Reserver, Amounts> on_agent(const std::string& agent) const;
  // A RESERVE has gone to the master (1), or the master has refused its call (-1).
  void expect(const std::string& agent, const Reserver& reserver, const Amounts& amounts, int sign, Time now);
  // The view has taken the answer to a GET_AGENTS sent at `asked`, which shows any RESERVE well before that,
  // but for one on an agent that has yet to return to a new master.
  void agents_listed(const ClusterView& view, Time asked);

 private:
  using Key = std::pair<std::string, Reserver>;  // with the agent's id
  struct Sums {
    Amounts listed;      // by the master
    Amounts expected;    // once the RESERVEs that were sent have taken effect
    Amounts remembered;  // from before a master failover
    Amounts counted;     // the largest of the three
  };

  void recount(const Key& key);

  Usage& usage_;
  std::map<Key, Sums> sums_;
  std::map<Key, Time> expected_since_;
  std::set<Key> remembered_;
};

}  // namespace mpp
