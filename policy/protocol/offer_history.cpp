#include "policy/protocol/offer_history.h"

#include <algorithm>

namespace mpp {

void OfferHistory::note_new_terms() {
  last_dropped_ = last_briefly_dropped_ = {};
  eligible_.clear();
}

void OfferHistory::note_dropped(const Decision& decision, Time now) {
  // Waiting for room is normal, and has a metric of its own.
  if (decision.reason == Reason::kLimit || decision.reason == Reason::kPoolEmpty) return;
  if (decision.reason == Reason::kDeclined) return;
  last_dropped_ = now;
  if (!decision.lasting) last_briefly_dropped_ = now;
}

void OfferHistory::note_returned(const HeldOffer& offer, bool declined, double filter_seconds, Time now) {
  own_filters_until_ = std::max(own_filters_until_, now + from_seconds(filter_seconds));
  declines_ = declined ? Declines{declines_.offers + 1, std::max(declines_.most_cpus, offer.cpus),
                                  std::max(declines_.most_mem, offer.mem)}
                       : Declines();
}

bool OfferHistory::any_eligible(const Terms& terms, const RoleTerms& role, const ClusterContext& idle,
                                Time now) const {
  constexpr int kAgentsPerCall = 256;
  const AgentList& agents = idle.view.agent_list();
  Search& search = eligible_[role.asked];
  if (search.version != 0) {
    if (agents.places()[search.place].version == search.version) return true;
    search = {};
  }
  int budget = kAgentsPerCall;
  const bool finished = search.tested.update(agents, budget, [&](const KnownAgent& agent) {
    OfferCase offer{idle, terms, &role, "", {}, now};
    if (!judge_idle_agent(offer, agent).passes()) return false;
    search.place = agent.place();
    search.version = agents.places()[search.place].version;
    budget = 0;
    return true;
  });
  if (finished || search.version != 0) return search.any = search.version != 0;
  ++unfinished_searches_;
  return search.any;
}

bool OfferHistory::unserved(Time now) const {
  return now - std::max({last_shown_, wants_offers_since_, own_filters_until_}) >= kPatience;
}

bool OfferHistory::starved(const Terms& terms, const Suppression& suppression, const ClusterContext& idle,
                           Time now) const {
  if (!unserved(now)) return false;
  if (!terms.refusal.empty()) return true;
  if (!idle.view.known() || idle.view.agents().empty()) return last_dropped_ > last_shown_;
  // Where pushdown works, the offers that would be dropped are never made.
  return now - last_briefly_dropped_ < kPatience || std::ranges::none_of(terms.roles, [&](const auto& entry) {
           return suppression.wants(entry.second) && any_eligible(terms, entry.second, idle, now);
         });
}

}  // namespace mpp
