#pragma once

#include <string>
#include <string_view>

#include "policy/engine/cluster_context.h"
#include "policy/engine/decision.h"
#include "policy/engine/offers/declines.h"
#include "policy/engine/terms.h"

namespace mpp {

class Room;

// What the stages have found out about an offer that matters after it is shown.
struct OfferNotes {
  Amounts charge;  // what it counts against the role's limits and `per_task` pools
  Amounts uncut;   // what it would have counted; empty unless it was cut for want of room
  Amounts cut_to;  // for each resource that was cut, what was left
  Amounts pools;   // how much it shows of each pool, where that is not all of the pool
  OfferShape shape;
  Time declined_until;               // for Reason::kDeclined
  Time overdue_since = Time::max();  // when it was first found to be held for too long
  bool own_reservation = false;
  bool trimmed = false;      // by a limit, `tasks.max` or a claim: the master has more of it than is shown
  bool other_disks = false;  // another of the agent's disks could have come first in the cut
  bool overdraft = false;
  bool wastes_overdraft = false;  // for Reason::kLimit

  [[nodiscard]] bool empty() const { return charge.empty() && pools.empty() && shape.empty(); }
  [[nodiscard]] bool shows_only_part() const { return !cut_to.empty() || !pools.empty(); }
  [[nodiscard]] const Amounts& size() const { return uncut.empty() ? charge : uncut; }
  // The offer was judged before, and is now judged again as it was cut then.
  void inherit(const OfferNotes& former) {
    lower_bounds(cut_to, former.cut_to);
    if (!former.uncut.empty()) uncut = former.uncut;
    trimmed = trimmed || former.trimmed;
    other_disks = other_disks || former.other_disks;
    overdraft = former.overdraft;
    overdue_since = former.overdue_since;
  }
};

// One agent, or one offer of it, before one role of one framework.
struct OfferCase {
  const ClusterContext& cluster;
  const Terms& terms;
  const RoleTerms* role;  // never null
  std::string_view framework_id;
  AgentFacts agent;  // `offered` is null until the offer has been shaped
  Time now;
  const Entry* audited = nullptr;  // the audited entry that is switched on, or `all_audited()`

  // For the stages that shape the offer.
  mesos::Offer* offer = nullptr;  // the real one, which becomes what the framework sees
  std::string* real = nullptr;    // if set, it gets the real offer as it was cut, serialised
  const Room* room = nullptr;     // without it, nothing is in use under the limits
  const Declines* declines = nullptr;
  bool may_park = false;  // outstanding offers do not cut it, since it can wait for them
  int times_shown = 0;    // the agent, to this role
  OfferNotes notes = {};
  Lens::Effect effect = {};

  [[nodiscard]] const Rule& rule() const { return *role->rule; }
  [[nodiscard]] bool is_on(const Entry& entry) const { return !entry.audit || is_tried(entry, audited); }
};

}  // namespace mpp
