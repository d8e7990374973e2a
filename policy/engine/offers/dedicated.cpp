// `dedicated`: an agent that some rule claims is kept from the roles under any rule that does not.

#include "policy/engine/offers/stages.h"

namespace mpp {

Decision offer_stage::dedicated(const OfferCase& offer) {
  if (offer.cluster.summary.dedicating.empty()) return {};
  const auto& own_claim = offer.rule().dedicated;
  const Decision own = own_claim.empty() ? Decision{.reason = Reason::kConstraint, .lasting = true}
                                         : judge_constraints(own_claim, offer.agent);
  if (own.passes()) return {};
  Decision decision;
  for (const std::size_t index : offer.cluster.summary.dedicated.candidates(offer.agent)) {
    const Rule* other = offer.cluster.summary.dedicating[index];
    if (!offer.is_on(*other)) continue;
    const Decision claim = judge_constraints(other->dedicated, offer.agent);
    if (claim.reason == Reason::kConstraint) continue;
    decision.reason = Reason::kViewUnknown;
    if (!claim.passes() || own.reason == Reason::kViewUnknown) continue;
    return {.reason = Reason::kDedicated,
            .entry = other,
            .lasting = own.lasting && !mentions(other->dedicated, Condition::Subject::kTotal)};
  }
  return decision;
}

}  // namespace mpp
