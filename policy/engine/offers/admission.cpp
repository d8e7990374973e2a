// A role gets no offers while the policy rejects it, or while what its entries rest on is unknown.

#include "policy/engine/offers/stages.h"
#include "policy/engine/terms.h"

namespace mpp {

Decision offer_stage::admission(const OfferCase& offer) {
  const RoleTerms& role = *offer.role;
  if (const Guard* order = holding_order(role))
    return {.reason = Reason::kBarred, .entry = order, .lasting = true};
  if (!role.admitted()) return {.reason = Reason::kBarred, .entry = role.rule, .lasting = true};
  if (offer.cluster.idle() || offer.audited) return {};
  const ClusterView& view = offer.cluster.view;
  const bool unknown =
      (!role.pools.empty() && !view.known()) || (role.limited && !offer.cluster.usage->known());
  return unknown ? Decision{Reason::kViewUnknown} : Decision();
}

}  // namespace mpp
