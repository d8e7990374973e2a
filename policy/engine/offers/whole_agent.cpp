// `offers.whole_agent`: such a framework shares no agent with another's tasks or executors.

#include "policy/engine/offers/stages.h"

namespace mpp {

Decision offer_stage::whole_agent(const OfferCase& offer) {
  if (offer.cluster.idle()) return {};
  const Usage& usage = *offer.cluster.usage;
  const ClusterView& view = offer.cluster.view;
  const bool whole = offer.rule().offers.whole_agent;
  if (!whole && !usage.has_whole_agent_holders() && !offer.audited) return {};
  if (whole && !view.complete()) return {Reason::kViewUnknown};

  Decision decision;
  for (const auto& [tenant, count] : usage.tenants(offer.agent.id)) {
    if (tenant->framework == offer.framework_id) continue;
    for (const Rule* rule : tenant->charges.whole_agent) {
      if (offer.is_on(*rule)) return {Reason::kHeldWhole, rule};
    }
    if (whole) decision = {Reason::kNotWhole, &offer.rule()};
  }
  // The master may offer a returning agent before it has told the proxy of the tasks there.
  const bool unheard_of = (whole || usage.agents_may_be_held_whole()) && !view.agent(offer.agent.id);
  return decision.passes() && unheard_of ? Decision{Reason::kViewUnknown} : decision;
}

}  // namespace mpp
