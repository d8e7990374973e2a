#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "policy/cluster/listing.h"
#include "policy/cluster/upkeep_status.h"
#include "policy/mesos/operator.pb.h"
#include "policy/rules/policy.h"

namespace mpp {

// What the proxy knows beyond the policy and the agents.
struct ReservationContext {
  using Place = std::pair<std::string, std::string>;  // an entry's name and an agent's id

  std::string principal;                           // of the proxy's credential, if it has one
  std::set<std::string> past_names;                // of all entries for which the proxy has ever reserved
  std::map<Place, std::string> refusals;           // where the master has lately refused, and why
  std::map<std::string, std::string> claims = {};  // by agent: the entry for which it is being emptied
  Time now = {};
  // The entries for which the master has refused a call, and has taken none since.
  std::set<std::string> refused_entries = {};
};

struct ReservationStep {
  ReservationContext::Place place;
  mesos::OperatorCall call;  // RESERVE_RESOURCES or UNRESERVE_RESOURCES
  std::string text;          // for the log
};

// An agent on which one more of an entry's `count` reservations would fit if no task ran there.
struct ClaimSite {
  std::string agent;
  Amounts wanted;        // what has yet to be reserved for that; empty for `each: agent`
  Amounts may_stay;      // how much of each wanted resource tasks may go on using
  bool settled = false;  // whatever is free of the wanted resources has been reserved
};

// An entry with reservations that fit on no agent now.
struct ReservationShortfall {
  std::string name;
  std::vector<ClaimSite> claimed = {};     // those of ReservationContext::claims that are still needed
  std::size_t unclaimed = 0;               // reservations for which no agent is being emptied
  std::vector<ClaimSite> candidates = {};  // the best of the other agents; the one with least in use is first
  bool refused = false;  // the master has refused a call for the entry, and may refuse the next
};

struct ReservationPlan {
  std::vector<ReservationStep> steps;
  // As things stand before the steps: the policy's entries, then past ones that cannot be released.
  std::vector<ReservationStatus> statuses;
  std::vector<std::string> lingering;  // a sentence for each reservation that is unwanted but must stay
  std::vector<ReservationShortfall> shortfalls;
};

// The RESERVE_RESOURCES and UNRESERVE_RESOURCES calls that bring the agents closer to the policy's
// `reservations`. A repeated call reserves more, so `agents` must be newer than the answers to all earlier
// calls.
//
// The proxy spreads an entry's `count` reservations over the agents that fit. What an agent holds for an
// entry counts for as long as the master lists the agent and the role can be offered it: it is in service,
// and neither a guard nor `dedicated` keeps it from the role. On an agent that is being emptied, resources
// are reserved as they come free. Nothing new is placed while agents have yet to return to a new master.
[[nodiscard]] ReservationPlan plan_reservations(const Policy& policy, const Listing& agents,
                                                const ReservationContext& context);

}  // namespace mpp
