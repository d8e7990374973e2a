#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/cluster/usage.h"

namespace mpp {

// The length of a turn; see Room. It is also the longest that an offer is *parked*: held back in the proxy
// because other outstanding offers take up its room.
inline constexpr std::chrono::seconds kTurn{1};

class RoomQueue;

// One offer that `limits.reclaim` shows although the total is full; see RoomQueue::grant_overdraft.
struct Overdraft {
  enum class State {
    kAwaitingOffer,
    kShown,
    // The rest are final.
    kLaunched,  // by now the launch counts as use
    kUnused,    // declined, held for too long or rescinded, or the framework has left
    kNoOffer,   // the master made no offer in time
  };

  State state = State::kAwaitingOffer;
  std::string account;  // the key of the full total
  Amounts most;         // the largest that the offer may be
  Duration patience;    // how long the framework may hold the offer
  Time until;           // when the proxy gives up waiting for the master's offer
};

// The room that one framework has in one real role: what its limits, quota limits and `per_task` pools leave
// for its offers. Amounts of room name only the resources that something bounds.
//
// A framework joins the RoomQueue when the proxy has had to decline or cut an offer of its for lack of room.
// When its turn comes, the proxy sends REVIVE for it and keeps one offer's room free for a second. It then
// leaves the queue, so a framework for which the master has no offer takes one turn and no more.
class Room {
 public:
  // `on_change` tells the owner to call `review`: the framework's turn has come, or its offers no longer fit.
  Room(RoomQueue& queue, const std::string& framework, const std::string& role,
       std::function<void()> on_change);
  Room(Room&&) = delete;
  ~Room();

  [[nodiscard]] const Usage::Holder& holder() const { return *holder_; }
  // The limit less what is in use: under one of the holder's bounds, and the least under all of them.
  [[nodiscard]] Amounts left_under(std::size_t bound) const;
  [[nodiscard]] Amounts left() const { return least(&Room::left_under); }
  // The same, less outstanding offers and the room kept for other frameworks' turns. It may be below zero.
  [[nodiscard]] Amounts free_under(std::size_t bound) const;
  [[nodiscard]] Amounts free() const { return least(&Room::free_under); }
  // How many tasks, and how much of each pool, a launch may take: `free`, plus the framework's own offers.
  [[nodiscard]] Amounts for_launch() const { return least(&Room::for_launch_under); }
  [[nodiscard]] bool allows_an_offer(const Amounts& room) const;
  [[nodiscard]] bool fits(const Amounts& charge) const;
  // Use has risen, or a limit has fallen, so that the outstanding offers exceed it.
  [[nodiscard]] bool overdrawn() const;
  // Whether an offer that does not fit is worth parking, rather than being cut or dropped at once.
  [[nodiscard]] bool may_park() const;

  [[nodiscard]] const Amounts& offered() const { return offered_; }
  // Counts an outstanding offer in (1) or out (-1).
  void count_offer(const Amounts& charge, int sign);

  // The owner reports what becomes of each offer. An offer's `charge` is what it counts against the limits,
  // and its `size` is what it would have counted had it not been cut.
  //
  // An OFFERS event for this role has been handled.
  void note_arrivals(bool any_parked);
  // The framework has been sent an offer. True if that is the one offer of its overdraft.
  [[nodiscard]] bool note_shown(Time now);
  void note_declined(const Amounts& charge, Time now);
  // The framework has declined an offer for more than 5 seconds.
  void note_long_filter();
  void note_launch(Time now);
  // The proxy has declined an offer for lack of room, and is to revive the framework as soon as there is any.
  void wait_for_any(const Amounts& size, Time now);
  // The framework has declined an offer that was cut to `cut_to`, and is to be revived when there is more of
  // some resource. At `until` its filter ends anyway.
  void wait_for_more(const Amounts& cut_to, const Amounts& size, Time until, Time now);
  // The same as `wait_for_any`, for an offer too small to spend an overdraft on. The role is not suppressed,
  // so that the master tells when it has a better one.
  void wait_for_better_offer(const Amounts& size, Time now);
  void end_overdraft(Overdraft::State outcome);
  // A REVIVE is going out, which lifts the filter that `wait_for_more` waited behind.
  void note_revive();
  // Works out again under which limits the framework waits, as after its bounds have changed.
  void requeue();

  struct Verdict {
    bool suppress = false;  // the master is to make no offers
    bool revive = false;
  };
  // Joins or leaves the queue, and says whether to SUPPRESS or REVIVE the role. `parked` is the size of the
  // next parked offer, or null if there is none.
  [[nodiscard]] Verdict review(bool wants_offers, const Amounts* parked, Time now);
  // When `review` has to be called at the latest.
  [[nodiscard]] Time due() const;

  [[nodiscard]] bool waits_for_any() const { return wait_.for_any; }
  [[nodiscard]] const Amounts& waits_for_more_than() const { return wait_.more_than; }
  // Time::max() unless it waits.
  [[nodiscard]] Time waiting_since() const { return wait_.since; }
  // Another framework waits under one of the same limits, and only outstanding offers are in its way.
  [[nodiscard]] bool contended() const;
  [[nodiscard]] const Overdraft* overdraft() const { return overdraft_.get(); }

 private:
  friend class RoomQueue;

  // Why the framework is in the queue.
  struct Wait {
    bool for_any = false;           // see `wait_for_any`
    bool for_better_offer = false;  // see `wait_for_better_offer`
    bool parked = false;            // it has a parked offer
    Amounts more_than;              // see `wait_for_more`
    Time more_than_until;
    Amounts size;  // of the largest offer that it waits for
    Time since = Time::max();
    std::uint64_t ticket = 0;           // rises with each framework that joins the queue, and breaks ties
    std::vector<std::string> accounts;  // the keys of the accounts that have too little room for it

    [[nodiscard]] bool any() const { return for_any || for_better_offer || parked || !more_than.empty(); }
  };
  struct Turn {
    Amounts size;                       // the most room to keep free; emptied once an offer is shown
    bool revives;                       // the turn begins with a REVIVE, since no offer is parked
    bool answered;                      // the master has made an offer
    Time end = Time::max();             // Time::max() until the turn begins
    std::vector<std::string> accounts;  // the keys of all its enforced accounts
  };
  // What decides the framework's place in the queue; see RoomQueue::rank.
  struct Precedence {
    Time last_shown;
    Time last_declined;
    Amounts declined;  // the charge of the offer that it last declined
    Time first_until;  // see RoomQueue::put_first
  };

  [[nodiscard]] Amounts least(Amounts (Room::*under)(std::size_t) const) const;
  [[nodiscard]] Amounts for_launch_under(std::size_t bound) const;
  [[nodiscard]] bool overdraws(std::size_t bound) const;
  [[nodiscard]] bool is_enough(const Amounts& room) const;
  void note_wanted_size(const Amounts& size, Time now);
  void dequeue();
  void revive();
  void grant_turn();
  void hold_room_for_turn();
  [[nodiscard]] bool is_partial_turn() const;
  void end_turn();
  void recount();

  RoomQueue& queue_;
  std::shared_ptr<Usage::Holder> holder_;
  std::function<void()> on_change_;
  int offers_ = 0;  // outstanding
  Amounts offered_;
  Amounts kept_;     // the room kept free for its turn, `offered_` included
  Amounts counted_;  // what the accounts have as offered to it: the larger of the two
  Wait wait_;
  std::optional<Turn> turn_;
  Precedence precedence_;
  std::shared_ptr<Overdraft> overdraft_;  // until it has a final state
  bool wants_offers_ = true;
  bool revive_due_ = false;
  bool awaits_offer_ = false;  // it has been revived, and the master has made none since
};

}  // namespace mpp
