#pragma once

#include <cstdint>

#include "policy/engine/offer_stages.h"
#include "policy/engine/offers/held_offer.h"
#include "policy/protocol/suppression.h"

namespace mpp {

// What has lately become of one framework's offers, for explanations and metrics.
class OfferHistory {
 public:
  // Since its last launch or other operation.
  struct Declines {
    std::int64_t offers = 0;
    Milli most_cpus = 0;  // in one offer
    Milli most_mem = 0;
  };

  // How long a framework goes without offers before it counts as starved.
  static constexpr std::chrono::minutes kPatience{1};

  // It has subscribed, or has revived a suppressed role.
  void note_demand(Time now) { wants_offers_since_ = now; }
  void note_revive(Time now) { own_filters_until_ = std::min(own_filters_until_, now); }
  // What former terms dropped says nothing of the new ones.
  void note_new_terms();
  void note_shown(Time now) { last_shown_ = now; }
  void note_withheld(Time now) { last_withheld_ = now; }
  void note_dropped(const Decision& decision, Time now);
  void note_returned(const HeldOffer& offer, bool declined, double filter_seconds, Time now);

  // Whether it has been shown no offer for a minute in which its own filters were not in the way.
  [[nodiscard]] bool unserved(Time now) const;
  // For a framework that wants offers and holds none: whether the policy has kept all offers from it for a
  // minute.
  [[nodiscard]] bool starved(const Terms& terms, const Suppression& suppression, const ClusterContext& idle,
                             Time now) const;
  // One call of `starved` looks at a few hundred agents, and the next goes on from there. This counts the
  // calls that did not get through all agents, and so repeated the last answer.
  [[nodiscard]] std::uint64_t unfinished_searches() const { return unfinished_searches_; }
  // Offers in the last ten minutes from which another scheduler's reservation was withheld.
  [[nodiscard]] bool withheld_recently(Time now) const {
    return now - last_withheld_ < std::chrono::minutes(10);
  }
  [[nodiscard]] const Declines& declines() const { return declines_; }

 private:
  // The search for any one agent that the policy lets a role have.
  struct Search {
    AgentSubset tested;
    std::size_t place = 0;      // of the one that was found,
    std::uint64_t version = 0;  // and that place's version; zero if none was
    bool any = true;            // the last answer
  };

  [[nodiscard]] bool any_eligible(const Terms& terms, const RoleTerms& role, const ClusterContext& idle,
                                  Time now) const;

  Time wants_offers_since_;
  Time own_filters_until_;
  Time last_shown_;
  Time last_withheld_;
  Time last_dropped_;
  Time last_briefly_dropped_;
  Declines declines_;
  mutable std::map<std::string, Search> eligible_;  // by asked role
  mutable std::uint64_t unfinished_searches_ = 0;
};

}  // namespace mpp
