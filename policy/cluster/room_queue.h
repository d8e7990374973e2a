#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "policy/cluster/room.h"

namespace mpp {

// Decides which framework is revived next when room comes free under a limit that several share; see Room.
// The principal that holds least is first, and then the framework that was shown an offer longest ago.
class RoomQueue {
 public:
  explicit RoomQueue(Usage& usage) : usage_(usage) {}

  // Ends the turns that have lapsed, grants new ones, and tells the frameworks concerned.
  void hand_out(Time now);

  // A framework in one real role that an account has too little room for.
  struct Waiter {
    const Usage::Holder* holder;
    Time since;               // when it began to wait; only a launch restarts this
    Amounts more_than;        // it declined offers that were cut to this; empty if it would take any room
    bool lacks_usable_offer;  // the master has no offer for it on which an overdraft could be spent
  };
  // The longest waiting first. One whose turn it is does not wait meanwhile.
  [[nodiscard]] std::vector<Waiter> waiters(const Usage::Account& account) const;

  [[nodiscard]] bool anyone_waits() const;

  // Revives a framework and shows it one offer of at most `most`, whatever the account has left. `most` names
  // each resource of the limit; the framework's other limits still hold. The master has `patience` to make
  // the offer, and the framework as long again to answer. Null if the framework is not subscribed, has
  // suppressed offers or has an overdraft already. It takes effect at the next `hand_out`.
  [[nodiscard]] std::shared_ptr<const Overdraft> grant_overdraft(const Usage::Holder& holder,
                                                                 const Usage::Account& account, Amounts most,
                                                                 Duration patience, Time now);
  // Puts the framework first in every queue, until that time or its next launch.
  void put_first(const Usage::Holder& holder, Time until);

 private:
  friend class Room;

  // The frameworks that wait for room in one account.
  struct AccountQueue {
    std::map<std::uint64_t, Room*> waiting;  // by ticket
    int turns = 0;                           // those that have been granted and have not ended
    int empty_turns = 0;                     // how many turns in a row brought no offer from the master
    Time last_empty_turn;                    // when the last of those ended
    Time next_partial_turn;                  // see Room::is_partial_turn
  };
  // The lowest goes first. It has 0 after `put_first`, 2 after a recent decline and else 1; then how much of
  // a limit its principal holds; when it was last shown an offer; and its ticket.
  using Rank = std::tuple<int, double, Time, std::uint64_t>;

  [[nodiscard]] Rank rank(const Room& room, const Amounts& free, Time now) const;
  [[nodiscard]] Room* room_of(const Usage::Holder* holder) const;
  void decide(Time now);
  void grant_turns(const std::set<std::string>& freed, Time now);
  void begin_turn(Room& room, Time now);
  void revive_more(const AccountQueue& waiters, Time now);
  void trigger_allocation(Time now);
  void wake_overdrawn(const Usage::Account& account);
  void wake(Room& room);

  Usage& usage_;
  std::multimap<const Usage::Holder*, Room*> rooms_;
  ByName<AccountQueue> queues_;  // by the account's key
  std::vector<Room*> ready_;     // those in no AccountQueue, since there was room when they joined the queue
  std::vector<Room*> turns_;     // those that have a turn, the oldest first
  std::deque<Room*> to_wake_;    // those whose `on_change` has yet to be called
  // For `trigger_allocation`.
  Room* last_to_launch_ = nullptr;  // the framework that launched last, until its next offer
  bool others_declined_ = false;    // another has since declined an offer for more than 5 seconds
  Time next_trigger_;
  std::uint64_t tickets_ = 0;
  Time next_cleaning_;
};

}  // namespace mpp
