#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>

#include "policy/ending/occupation.h"
#include "policy/ending/surroundings.h"
#include "policy/engine/offers/first_pick.h"

namespace mpp {

// Claims one agent at a time for each framework that waits under `first_pick`, and needs a whole agent or has
// a constraint on `offer.NAME`. No task is ended for these.
class FrameworkClaims {
 public:
  FrameworkClaims(const EndingSurroundings& around, AgentClaims& claims) : around_(around), claims_(claims) {}

  // The framework has made use of an offer.
  void on_operation(const std::string& framework);
  void tick(const ClusterContext& cluster, Time now);

  // It has declined an agent that was kept for it, and none is claimed for it before this time.
  [[nodiscard]] Time rests_until(std::string_view framework) const;

 private:
  using Claimant = FirstPicks::Claimant;
  // When a claim last left the agent, and then its CPUs and memory in use.
  using Rank = std::tuple<Time, Milli, Milli>;
  // A look at all agents, which may take several ticks.
  struct Search {
    std::size_t place = 0;
    std::string best = {};
    Rank rank = {};
  };
  struct Waiter {
    std::string framework;
    std::uint64_t claimant = 0;
    std::shared_ptr<const Terms> terms;
    std::uint64_t revives = 0;
    std::string agent;           // the claimed one, also while the framework holds the offer of it
    std::uint64_t showings = 0;  // the framework's, when it was claimed
    bool shown = false;
    bool used = false;  // it has launched something since it was shown
    Time rests_until;
    Time next_search;
    std::optional<Search> search;
    TriedAgents tried;
  };

  [[nodiscard]] std::optional<AgentClaim> claim_if_fit(const Claimant& claimant, const KnownAgent& agent,
                                                       Time now) const;
  void follow(Waiter& waiter, const Claimant& claimant, Time now);
  void search(Waiter& waiter, const Claimant& claimant, int& budget, Time now);
  [[nodiscard]] AgentClaim* own_claim(const Waiter& waiter);
  void release(Waiter& waiter);

  const EndingSurroundings& around_;
  AgentClaims& claims_;
  const ClusterContext* cluster_ = nullptr;             // during a tick
  std::map<std::string, Waiter, std::less<>> waiters_;  // by framework
};

}  // namespace mpp
