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

// Hands the room that frameworks share to those that wait for it, a turn at a time. The principal that holds
// least is first, and then the framework that was shown an offer longest ago.
class RoomQueue {
 public:
  explicit RoomQueue(Usage& usage) : usage_(usage) {}

  // Ends the turns that have lapsed, grants new ones, and tells the frameworks concerned.
  void hand_out(Time now);

  // A framework in one real role that an account has too little room for.
  struct Waiter {
    const Usage::Holder* holder;
    Time since;               // it has waited without a launch; turns that it did not use do not restart this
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

  // Those that wait for the room of one account.
  struct Line {
    std::map<std::uint64_t, Room*> waiting;  // by ticket
    int turns = 0;                           // under way
    int empty_turns = 0;                     // in a row, for which the master had no offer
    Time last_empty_turn;                    // when it ended
    Time next_partial_turn;
  };
  // Lower is earlier.
  using Rank = std::tuple<int, double, Time, std::uint64_t>;

  [[nodiscard]] Rank rank(const Room& room, const Amounts& free, Time now) const;
  [[nodiscard]] Room* room_of(const Usage::Holder* holder) const;
  void decide(Time now);
  void grant_turns(const std::set<std::string>& freed, Time now);
  void begin_turn(Room& room, Time now);
  void revive_more(const Line& line, Time now);
  void trigger_allocation(Time now);
  void wake_overdrawn(const Usage::Account& account);
  void wake(Room& room);

  Usage& usage_;
  std::multimap<const Usage::Holder*, Room*> rooms_;
  ByName<Line> lines_;        // by the account's key
  std::vector<Room*> ready_;  // they wait, and had room when they began to
  std::vector<Room*> turns_;  // the oldest first
  std::deque<Room*> to_wake_;
  Room* last_to_launch_ = nullptr;  // the last that launched, until its next offer
  bool others_declined_ = false;    // others have since declined offers for long
  Time next_trigger_;
  std::uint64_t tickets_ = 0;
  Time next_cleaning_;
};

}  // namespace mpp
