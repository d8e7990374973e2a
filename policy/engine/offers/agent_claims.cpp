// An agent that is being emptied: what it is kept for is left out of offers to others.

#include "policy/engine/offers/agent_claims.h"

#include <algorithm>

#include "policy/engine/offers/cut.h"
#include "policy/engine/offers/stages.h"
#include "policy/mesos/roles.h"

namespace mpp {
namespace {

bool is_kept(const mesos::Resource& resource, const AgentClaim& claim) {
  const std::string_view owner = owner_of(resource);
  if (resource.has_revocable()) return claim.need.whole && !claim.framework.empty();
  if (owner == kDefaultRole) return claim.need.whole || !claim.framework.empty() || is_plain(resource);
  return !claim.framework.empty() && owner == claim.role && !framework_reservation(resource);
}

}  // namespace

Decision offer_stage::claimed(OfferCase& offer) {
  const AgentClaim* claim = claim_on(offer);
  if (!claim) return {};
  Resources& resources = *offer.offer->mutable_resources();
  const auto is_reserved = [](const mesos::Resource& resource) { return owner_of(resource) != kDefaultRole; };
  if (claim->framework == offer.framework_id) {
    // The master offers the parts of an agent as they come back from others.
    const Amounts offered = amounts_of(resources);
    const auto is_short = [&](const auto& wanted) {
      return amount_in(offered, wanted.first) < wanted.second;
    };
    const bool waits = claim->need.whole && std::ranges::any_of(claim->need.wanted, is_short) &&
                       std::ranges::none_of(resources, framework_reservation);
    return waits ? Decision{Reason::kClaimed} : Decision();
  }

  Resources kept =
      trim_offer(offer, [&](const mesos::Resource& resource) { return is_kept(resource, *claim); });
  if (kept.empty()) return {};
  // An offer to another framework ties up what it does not show, so none is made once enough is free.
  if (!claim->need.whole && !claim->ready()) {
    Resources hidden;
    for (const auto& [name, amount] : claim->need.wanted) move_amount(kept, hidden, name, amount, false);
    resources.MergeFrom(kept);
    if (hidden.empty()) return {};
  }
  const Amounts left = amounts_of(resources);
  const bool usable =
      (left.contains("cpus") && left.contains("mem")) || std::ranges::any_of(resources, is_reserved);
  return usable ? Decision() : Decision{Reason::kClaimed};
}

}  // namespace mpp
