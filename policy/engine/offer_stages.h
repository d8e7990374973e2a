#pragma once

// The one answer to "may this framework have this agent?". `serve` asks it of real offers, and the tools of
// the offer that the master would make. Each function stops at the first stage that objects.

#include <functional>
#include <string>

#include "policy/engine/offers/offer_case.h"

namespace mpp {

// The facts of an offer's agent, with its totals where they are known and may matter.
[[nodiscard]] AgentFacts agent_of(const mesos::Offer& offer, const ClusterContext& cluster);

// The stages that need no offer.
[[nodiscard]] Decision judge_agent(const OfferCase& offer);
// The one of them that a launch by another framework can change. It needs only the agent's id.
[[nodiscard]] Decision judge_tenancy(const OfferCase& offer);
// That one again when an offer is accepted. It objects in words for the framework.
[[nodiscard]] Decision judge_accepted_agent(const OfferCase& offer);
// The rest, which turn `offer.offer` into what the framework sees.
[[nodiscard]] Decision shape_offer(OfferCase& offer);
// Both, and the master's own choice, for the offer that it would make if the agent were idle. That offer is
// left in `offer.offer`, if set.
[[nodiscard]] Decision judge_idle_agent(OfferCase& offer, const KnownAgent& agent);
// The same, were the master willing to offer that agent to the framework at all.
[[nodiscard]] Decision judge_offer_of(OfferCase& offer, const KnownAgent& agent);

// Tries each audited entry on an offer that has passed, and tells what would have been different. `real` is
// the serialised offer from which `shown` was made. `decision` passes if it would only have looked otherwise.
using OnAuditedOffer =
    std::function<void(const Entry& audited, const Decision& decision, const std::string& text)>;
void audit_offer(const OfferCase& passed, const std::string& real, const mesos::Offer& shown,
                 const OnAuditedOffer& tell);

}  // namespace mpp
