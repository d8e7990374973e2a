#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "policy/engine/offer_gate.h"
#include "policy/protocol/inverse_offers.h"
#include "policy/protocol/joined_roles.h"
#include "policy/protocol/offer_history.h"

namespace mpp {

// One framework's offers, from their arrival to their return. The engine's stages and the OfferGate decide;
// this keeps the offers, and makes the events, the declines and the findings.
class OfferFlow {
 public:
  // `on_change` is called when another framework's doing has changed this one's offers or room.
  OfferFlow(const LiveCluster& cluster, GovernedFramework& framework, SessionHost& host,
            Suppression& suppression, InverseOffers& inverse_offers, std::function<void()> on_change);

  // The master has sent SUBSCRIBED.
  void start(Time now);
  // Its stream has ended, or the framework is going. With `rescind`, it is told that its offers are void.
  void stop(bool rescind);
  // Rescinds the offers that the new terms would not show as they were shown, and lifts the filters
  // that may now be in the way.
  void follow_terms(const Terms& old, Time now);
  // The framework has revived these asked roles.
  void on_revive(const std::vector<std::string>& roles, Time now);

  // Leaves in the event what the framework is to see now. `roles_changing`: an update with other real roles
  // is in flight.
  [[nodiscard]] bool on_offers(mesos::Event::Offers& event, bool roles_changing, Time now);
  // True if the framework holds it.
  [[nodiscard]] bool on_rescind(const std::string& id, Time now);

  // The offers that the framework holds. `usable` is null, and `oldest_first` has no id, for one that it has
  // answered.
  [[nodiscard]] const OffersById& held() const { return held_; }
  [[nodiscard]] HeldOffer* usable(const std::string& id);
  [[nodiscard]] std::vector<std::string> oldest_first() const;
  // The framework has answered an offer, which leaves its room. `launched` is what it took, and null for a
  // decline. Returns the filter that the master is to get.
  [[nodiscard]] double note_answer(HeldOffer& offer, double asked_seconds, const Amounts* launched, Time now);
  // Declines an offer that the framework has answered, in a DECLINE of the proxy's own.
  void decline_separately(const std::string& id, double seconds);
  // The master has answered the call that spent these.
  void on_master_answer(const std::vector<std::string>& ids, bool taken, Time now);

  // Other frameworks have launched on these agents. Rescinds the offers that `whole_agent` now forbids.
  void review_tenancy(const std::unordered_set<std::string>& agents, Time now);
  void on_pools_released();
  // Shows parked offers, takes back old ones and suppresses roles that wait for room, as each is due.
  void review(Time now);
  // When `review` has to be called at the latest.
  [[nodiscard]] Time due() const { return gate_.due(); }

  // The proxy's own DECLINE, for many offers at once. It lacks the framework's id.
  [[nodiscard]] bool next_call(mesos::Call& call);
  [[nodiscard]] bool has_call() const { return !declines_.empty(); }

  [[nodiscard]] OfferHistory& history() { return history_; }
  [[nodiscard]] const OfferHistory& history() const { return history_; }
  [[nodiscard]] const OfferGate& gate() const { return gate_; }

 private:
  struct Judged {
    Decision decision;
    const RoleTerms* role = nullptr;
    HeldOffer held = {};
    bool redacted = false;
  };

  [[nodiscard]] Judged judge(mesos::Offer& offer, const JoinedRoles::Roles& roles,
                             OfferGate::Occasion occasion, Time now);
  [[nodiscard]] Judged judge_arrival(mesos::Offer& offer, bool roles_changing, Time now);
  [[nodiscard]] Judged judge_again(const HeldOffer& held, mesos::Offer& offer, OfferGate::Occasion occasion,
                                   Time now);
  void decline(std::string id, double seconds) { declines_[seconds].push_back(std::move(id)); }
  void show(const mesos::Offer& offer, Judged judged, Time now);
  void drop(const mesos::Offer& offer, const Judged& judged, Time now);
  void rescind(const std::string& id, double filter_seconds, Time now);
  void recheck(const std::string& id, bool may_stay, Time now);
  void follow_gate(Time now);
  void revive_all(bool show_all_again);
  void take_back(const OfferGate::TakeBack& overdue, Time now);
  void review_role(const std::string& real, OfferGate::Role& role, Time now);

  LiveCluster cluster_;
  GovernedFramework& framework_;
  SessionHost& host_;
  Suppression& suppression_;
  InverseOffers& inverse_offers_;

  bool started_ = false;
  OffersById held_;
  std::map<double, std::vector<std::string>> declines_;  // ids that have yet to go back, by their filter
  JoinedRoles joined_{suppression_};
  OfferGate gate_;
  OfferHistory history_;
};

}  // namespace mpp
