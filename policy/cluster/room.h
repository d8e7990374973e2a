#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "policy/cluster/usage.h"

namespace mpp {

// How long an offer is parked, and how long room is kept for a framework.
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
  std::string account;
  Amounts most;
  Duration patience;
  Time until;  // of the wait for the offer
};

// The room that one framework has in one real role: what its limits, quota limits and `per_task` pools leave
// for its offers. Amounts of room name only the resources that something bounds.
//
// A framework joins the RoomQueue when the proxy has had to decline or cut an offer of its for lack of room.
// When its turn comes, the proxy sends REVIVE for it and keeps one offer's room free for a second. It then
// leaves the queue, so a framework for which the master has no offer takes one turn and no more.
class Room {
 public:
  // `on_change` asks for a `review`: its turn has come, or its offers no longer fit.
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

  // What becomes of offers. `size` is what one would have been charged had it not been cut.
  void note_arrivals(bool any_parked);
  // True if it is the offer of an overdraft.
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
  // The master's filters are being lifted for another reason.
  void note_revive();
  // Its bounds have changed.
  void requeue();

  struct Verdict {
    bool suppress = false;  // the master is to make no offers
    bool revive = false;
  };
  // Takes or leaves its place in the queue. `parked` is the size of a parked offer, or null if it has none.
  [[nodiscard]] Verdict review(bool wants_offers, const Amounts* parked, Time now);
  // When `review` has to be called at the latest.
  [[nodiscard]] Time due() const;

  [[nodiscard]] bool waits_for_any() const { return wait_.for_any; }
  [[nodiscard]] const Amounts& waits_for_more_than() const { return wait_.more_than; }
  // Time::max() unless it waits.
  [[nodiscard]] Time waiting_since() const { return wait_.since; }
  // Another framework waits, and would have its room but for outstanding offers.
  [[nodiscard]] bool contended() const;
  [[nodiscard]] const Overdraft* overdraft() const { return overdraft_.get(); }

 private:
  friend class RoomQueue;

  struct Wait {
    bool for_any = false;
    bool for_better_offer = false;
    bool parked = false;
    Amounts more_than;
    Time more_than_until;
    Amounts size;  // of the largest offer that it waits for
    Time since = Time::max();
    std::uint64_t ticket = 0;        // the order among equals
    std::vector<std::string> lines;  // the accounts that are short of room for it

    [[nodiscard]] bool any() const { return for_any || for_better_offer || parked || !more_than.empty(); }
  };
  struct Turn {
    Amounts size;                    // room is kept for it up to this much, until it is shown an offer
    bool revives;                    // it has no parked offer to be shown
    bool answered;                   // the master has made an offer
    Time end = Time::max();          // while it has yet to begin
    std::vector<std::string> lines;  // all its accounts
  };
  // What decides its place among those that wait.
  struct Precedence {
    Time last_shown;
    Time last_declined;
    Amounts declined;  // that offer's charge
    Time first_until;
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
  Amounts kept_;     // for its turn, `offered_` included
  Amounts counted_;  // in the accounts: the larger of those two
  Wait wait_;
  std::optional<Turn> turn_;
  Precedence precedence_;
  std::shared_ptr<Overdraft> overdraft_;  // until it has a final state
  bool wants_offers_ = true;
  bool revive_due_ = false;
  bool awaits_offer_ = false;  // it has been revived, and the master has made none since
};

}  // namespace mpp
