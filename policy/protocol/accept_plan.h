#pragma once

#include <span>
#include <string>
#include <vector>

#include "policy/cluster/ledgers.h"
#include "policy/engine/offers/held_offer.h"
#include "policy/protocol/governed_framework.h"

namespace mpp {

// What an ACCEPT changes beyond the call. It is held when the call is sent, and kept or dropped by the
// master's answer.
struct AcceptEffects {
  std::string agent;
  std::shared_ptr<const Lens> lens;
  std::vector<std::pair<std::string, KnownTask>> tasks;  // by id; with a footprint only where one is needed
  std::vector<KnownExecutor> executors;                  // new ones
  std::vector<std::string> operations;                   // the ids of those that have one
  Amounts reserved;                                      // on the agent, out of what its limits count
  Resources reserved_in_pools;
  Resources unreserved_in_pools;
  std::vector<mesos::Event> results;  // of operations on pools alone, which the master never sees
  bool reserves = false;
};

struct AcceptPlan {
  AcceptEffects effects;
  std::vector<mesos::Event> refusals;
  bool retry_due = false;  // a task was refused that may run on a later offer
  bool reserved_hidden_part =
      false;  // a RESERVE failed only because hidden reservations were shown as unreserved
};

// Rewrites an ACCEPT of these offers, which are of one agent and one role. Each launch and each other
// operation is bound, or refused and taken out, and the rest go on. It reports findings, and changes nothing
// else. `spare` is as for Shares.
[[nodiscard]] AcceptPlan plan_accept(mesos::Call::Accept& accept, std::span<HeldOffer* const> offers,
                                     const GovernedFramework& framework, const Ledgers& ledgers,
                                     const Amounts& spare, bool needs_tasks, Time now);

// The refusals of all that an ACCEPT holds, for one whose offers cannot be used. `role` may be null.
[[nodiscard]] std::vector<mesos::Event> refuse_accept(const mesos::Call::Accept& accept, const Decision& why,
                                                      const GovernedFramework& framework,
                                                      const RoleTerms* role, Time now);

}  // namespace mpp
