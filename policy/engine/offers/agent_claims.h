#pragma once

#include <map>
#include <string>
#include <unordered_set>

#include "policy/engine/offers/offer_case.h"

namespace mpp {

// How much of an agent's unreserved resources something waits for.
struct AgentNeed {
  bool whole = false;
  // What offers to others are cut by. For a whole agent they lose everything, and this is what the offer to a
  // waiting framework must have.
  Amounts wanted = {};
  Amounts may_stay = {};  // for each resource in `wanted`: how much of it others may go on using
};

// An agent that is being emptied, for a reservation or for a waiting framework.
struct AgentClaim {
  std::string entry;      // the reservation's name, or that of the framework's rule
  std::string framework;  // its id; empty for a reservation
  std::string role;       // the real one
  AgentNeed need;
  Time since;
  Time ready_since = Time::max();  // when enough had come free for the framework

  Amounts least_missing = {};  // the least of each resource that has been in the way
  Time gained = {};            // when that last fell, or was first measured
  // Since when nothing has come free, here or on the agents from which the claim has moved.
  Time stalled_since = since;

  [[nodiscard]] bool ready() const { return ready_since != Time::max(); }
};

// By the agent's id.
struct AgentClaims : std::map<std::string, AgentClaim, std::less<>> {
  std::unordered_set<std::string> newly_claimed;  // agents whose outstanding offers may have to be rescinded
};

// The claim on the agent in question, or null.
[[nodiscard]] inline const AgentClaim* claim_on(const OfferCase& offer) {
  return offer.cluster.agent_claims ? find_in(*offer.cluster.agent_claims, offer.agent.id) : nullptr;
}

}  // namespace mpp
