// Roles that are mapped to one keep their volumes and labelled reservations from each other, as the master
// would have. What is withheld here cannot be bound either.

#include <algorithm>

#include "policy/engine/offers/stages.h"
#include "policy/mesos/repeated.h"
#include "policy/mesos/roles.h"

namespace mpp {
namespace {

bool belongs_to_other_role(const OfferCase& offer, const mesos::Resource& resource) {
  if (!is_claimed(resource)) return false;
  const std::string_view real = owner_of(resource);
  const std::string* shown = offer.role->own_name_for(real);
  if (!shown) return false;  // the view decides
  if (const auto* made_in = offer.cluster.view.owners().asked_roles(offer.agent.id, resource)) {
    return std::ranges::none_of(*made_in, [&](const std::string& role) {
      return offer.terms.roles.contains(role) || is_ancestor(role, offer.role->asked);
    });
  }
  // It was made without this proxy, or before it kept track.
  const std::string_view maker = principal_of_claim(resource);
  return *shown != real && !maker.empty() && maker != offer.terms.principal;
}

}  // namespace

Decision offer_stage::owners(OfferCase& offer) {
  Resources& resources = *offer.offer->mutable_resources();
  if (std::ranges::none_of(resources, is_claimed)) return {};
  const int offered = resources.size();
  keep_if(resources,
          [&](const mesos::Resource& resource) { return !belongs_to_other_role(offer, resource); });
  offer.effect.withheld = resources.size() < offered;
  return resources.empty() ? Decision{Reason::kNothingShown} : Decision();
}

}  // namespace mpp
