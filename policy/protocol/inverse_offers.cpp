#include "policy/protocol/inverse_offers.h"

#include <algorithm>

#include "policy/engine/offer_stages.h"
#include "policy/mesos/repeated.h"

namespace mpp {

bool InverseOffers::concerns(const std::string& agent_id, const ClusterContext& cluster, Time now) const {
  const auto is_own = [&](const auto& tenant) { return tenant.first->framework == framework_.id(); };
  if (std::ranges::any_of(cluster.usage->tenants(agent_id), is_own)) return true;
  if (const KnownAgent* agent = cluster.view.agent(agent_id)) {
    return std::ranges::any_of(framework_.terms->roles, [&](const auto& entry) {
      return judge_agent({cluster, *framework_.terms, &entry.second, framework_.id(), agent->facts(), now})
          .passes();
    });
  }
  const bool* known = find_in(knows_agent_, NameHash()(agent_id));
  return !known || *known;
}

bool InverseOffers::admit(const mesos::InverseOffer& offer, const ClusterContext& cluster, Time now) {
  if (!concerns(offer.agent_id().value(), cluster, now)) {
    to_accept_.push_back(offer.id().value());
    return false;
  }
  if (framework_.protocol().has_v1_events) shown_.insert(offer.id().value());
  return true;
}

Handling InverseOffers::keep_shown(google::protobuf::RepeatedPtrField<mesos::OfferID>& ids) {
  return keep_if(ids, [&](const mesos::OfferID& id) { return shown_.erase(id.value()) > 0; })
             ? Handling{}
             : Handling{Answer()};
}

bool InverseOffers::next_call(mesos::Call& call) {
  if (to_accept_.empty()) return false;
  call.set_type(mesos::Call::ACCEPT_INVERSE_OFFERS);
  move_some_ids(to_accept_, *call.mutable_accept_inverse_offers()->mutable_inverse_offer_ids());
  return true;
}

void InverseOffers::stream_lost() {
  shown_.clear();
  to_accept_.clear();
}

void InverseOffers::note_offer_shown(const std::string& agent) {
  if (!knows_agent_.empty()) note_task(agent);
}

void InverseOffers::note_offer_dropped(const std::string& agent, bool lasting, const OffersById& offers) {
  if (knows_agent_.empty()) {  // until now there was no need to know which agents it has seen
    for (const auto& [id, held] : offers) note_task(held.agent_id);
  }
  knows_agent_.try_emplace(NameHash()(agent), !lasting);
}

}  // namespace mpp
