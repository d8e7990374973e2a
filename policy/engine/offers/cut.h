#pragma once

#include <string_view>

#include "policy/cluster/agent_stock.h"
#include "policy/engine/offers/offer_case.h"

namespace mpp {

// Takes resources out of the real offer, and sets OfferNotes::trimmed. A stage that shows the framework only
// a part of a resource must take the resource out with this, and put that part back.
[[nodiscard]] Resources trim_offer(OfferCase& offer, const auto& test) {
  Resources taken = take_out(*offer.offer->mutable_resources(), test);
  offer.notes.trimmed = offer.notes.trimmed || !taken.empty();
  return taken;
}

// These work on the real offer, and pass over what the framework is not shown and its own reservations.

// How much of the resource the offer has.
[[nodiscard]] Milli cuttable_amount(const OfferCase& offer, std::string_view name);
// In how many parts.
[[nodiscard]] int cuttable_parts(const OfferCase& offer, std::string_view name);
// Leaves at most `most` of the resource, the role's reserved part first. With `skip`, it starts so many
// parts further on, and goes round. Returns how much is left.
Milli cut_offer(OfferCase& offer, std::string_view name, Milli most, int skip = 0);

}  // namespace mpp
