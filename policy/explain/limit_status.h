#pragma once

#include <algorithm>
#include <vector>

#include "policy/protocol/governor.h"

namespace mpp {

// One limit, quota limit or pool, and how full it is. It points into the governor, and lasts until that
// changes.
struct LimitStatus {
  const Usage::Holder* holder;  // any of those that it bounds
  std::size_t index;            // among the holder's bounds
  const Bound* bound = &holder->charges.bounds[index];
  const Usage::Account* account = holder->accounts[index];
};

[[nodiscard]] std::vector<LimitStatus> limits_of(const Usage::Holder& holder);
[[nodiscard]] LimitStatus limit_status(const Usage::Account& account);
// The limits that are enforced on a framework in each real role in which it wants offers.
[[nodiscard]] std::vector<std::pair<const OfferGate::Role*, LimitStatus>> binding_limits(
    const Session& session);

// A limit, quota limit or pool that keeps offers in one real role from a framework that wants some.
struct RoomShortage {
  LimitStatus limit;  // its `holder` is the framework in that role
  bool by_offers;     // use leaves room, and other frameworks' outstanding offers take that up
};
[[nodiscard]] std::vector<RoomShortage> room_shortages(const Governor& governor, const Session& session);

// Empty for a framework that neither the proxy nor the cluster view knows.
[[nodiscard]] const mesos::FrameworkInfo& framework_info(const Governor& governor, std::string_view id);

// Offers that one framework has neither accepted nor declined.
struct HeldOffers {
  const Session* session;
  int offers = 0;
  Time oldest = Time::max();
  Milli cpus = 0;
  Milli mem = 0;
};

// Each framework that holds offers for which `counts` is true, with the sum of those.
[[nodiscard]] std::vector<HeldOffers> held_offers(const Governor& governor, auto counts) {
  std::vector<HeldOffers> all;
  for (const auto& [id, session] : governor.sessions()) {
    HeldOffers held{session};
    for (const auto& [offer_id, offer] : session->offers().held()) {
      if (offer.spent || !counts(offer)) continue;
      ++held.offers;
      held.oldest = std::min(held.oldest, offer.since);
      held.cpus += offer.cpus;
      held.mem += offer.mem;
    }
    if (held.offers > 0) all.push_back(held);
  }
  return all;
}

}  // namespace mpp
