#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/cluster/ledgers.h"
#include "policy/engine/offers/first_pick.h"
#include "policy/engine/offers/parked_offers.h"

namespace mpp {

// What all frameworks' offers and launches are judged against.
struct LiveCluster {
  Ledgers& ledgers;
  FirstPicks& first_picks;
  const std::unique_ptr<ClusterContext>& context;  // replaced with each policy
};

// What the policy has to remember between one framework's offers: its room under limits, its claim to first
// pick, the pools that it has passed over, and how long it may hold an offer. It is told what becomes of each
// offer, and says what follows. It sends nothing.
class OfferGate {
 public:
  // One real role that has bounds or `hold_at_most`.
  struct Role {
    Role(RoomQueue& queue, const std::string& framework, const std::string& real,
         std::function<void()> on_change)
        : room(queue, framework, real, std::move(on_change)) {}

    Room room;
    ParkedOffers parked;
    Declines declines;
    bool has_arrivals = false;         // in the event at hand
    bool missed_unseen_agent = false;  // it waits for an agent that it has never been shown
    Amounts last_cut;                  // OfferNotes::cut_to of the last offer that it was shown
  };
  using Roles = std::map<std::string, Role, std::less<>>;  // by real role
  // Whether the master would offer anything to this role now.
  using IsOffered = std::function<bool(const RoleTerms&)>;

  // `on_change` is called when another framework's doing has changed this one's room.
  OfferGate(const LiveCluster& cluster, IsOffered is_offered, std::function<void()> on_change);

  // No offer may be counted meanwhile, and none parked.
  void follow(const std::string& framework, std::shared_ptr<const Terms> terms, Time now);
  void clear();
  // The master's filters for this real role are being lifted, and the framework is to see all again.
  void revive(const std::string& real);

  // Sorts new offers so that room goes to the agent that was shown longest ago.
  void sort(google::protobuf::RepeatedPtrField<mesos::Offer>& offers) const;
  enum class Occasion { kArrival, kUnparking, kRecheck };
  // Gives the stages that shape an offer what they need.
  void prepare(OfferCase& offer, Occasion occasion);
  // Takes the offer if it has to wait for room.
  [[nodiscard]] bool park(const std::string& id, HeldOffer& offer);
  // An offer of this real role has come; and all of that event have been shown, parked or dropped.
  void note_arrival(std::string_view real);
  void end_arrivals();

  // Counts an outstanding offer in (1) or out (-1).
  void count(const HeldOffer& offer, int sign);
  void note_shown(HeldOffer& offer, Time now);
  // Returns the filter for its decline.
  [[nodiscard]] double note_dropped(const std::string& agent, const RoleTerms* terms,
                                    const Decision& decision, const OfferNotes* notes, Time now);
  void note_rescinded(const HeldOffer& offer, Time now);
  // A call that spent it has failed, so the framework holds it again.
  void note_restored(const HeldOffer& offer, Time now);

  // The filter that the policy makes of the framework's. `launched` is null for a decline.
  [[nodiscard]] double filter_for(const HeldOffer& offer, double asked, const Amounts* launched);
  // The framework has answered, and asked for `own_filter`. The master gets `filter`.
  void note_answer(HeldOffer& offer, const Amounts* launched, double own_filter, double filter, Time now);
  // True once for a release that the framework has waited for. It is then to be revived.
  [[nodiscard]] bool awaited_pools() { return std::exchange(awaits_pool_, false); }

  struct TakeBack {
    std::string id;
    double filter_seconds;
    const Entry* entry;  // the one whose `hold_at_most` has passed, if any
  };
  // The offers that the framework has held for too long. Each is to be rescinded, and then noted. Its
  // calls from `unread_since` on wait in the proxy, and may answer an offer.
  [[nodiscard]] std::vector<TakeBack> overdue(const OffersById& held, Time unread_since, Time now);
  void note_taken_back(const std::string& agent, const std::string& real, double filter_seconds, Time now);

  // The role has no task, and its limits have left it no room since `since`. `unserved`: no offer has come.
  [[nodiscard]] bool lacks_first_task(std::string_view real, bool unserved, Time since) const;
  // What a launch in this real role may take of tasks and pools; see Shares.
  [[nodiscard]] Amounts spare(std::string_view real) const;

  [[nodiscard]] Roles& roles() { return roles_; }
  // Null for a real role that nothing bounds.
  [[nodiscard]] const Role* role(std::string_view real) const { return find_in(roles_, real); }
  // When `overdue`, or a role's `release` and `review`, have to be called at the latest.
  [[nodiscard]] Time due() const;

 private:
  Ledgers& ledgers_;
  FirstPicks& first_picks_;
  IsOffered is_offered_;
  std::function<void()> on_change_;
  std::shared_ptr<const Terms> terms_;
  Roles roles_;
  std::optional<FirstPicks::Claimant> claimant_;
  bool awaits_pool_ = false;  // it has passed an offer over for want of a pool
  Time next_take_back_ = Time::max();
};

}  // namespace mpp
