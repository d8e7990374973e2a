#include "policy/cluster/room_queue.h"

#include <algorithm>

namespace mpp {
namespace {

// Each REVIVE makes the master go through all its agents. So turns on less than a full offer are this far
// apart, and room that comes free in small pieces adds up meanwhile.
constexpr std::chrono::milliseconds kBetweenPartialTurns{100};
constexpr std::chrono::milliseconds kBetweenTriggers{50};
// For so long after a decline, a framework goes to the back of the queue, unless a larger offer is free.
// Otherwise one that holds nothing and declines with no filter would always be first.
constexpr std::chrono::seconds kBehindAfterDecline{5};

}  // namespace

void RoomQueue::hand_out(Time now) {
  // A framework that is woken may free room at once. After four rounds, the rest waits for the next call.
  for (int round = 0; round < 4; ++round) {
    decide(now);
    if (to_wake_.empty()) break;
    while (!to_wake_.empty()) {  // a framework may end rooms of its own meanwhile
      const std::function<void()> on_change = to_wake_.front()->on_change_;
      to_wake_.pop_front();
      on_change();
    }
  }
  if (now < next_cleaning_) return;
  next_cleaning_ = now + std::chrono::minutes(1);
  std::erase_if(queues_, [](const auto& waiters) {
    return waiters.second.waiting.empty() && waiters.second.turns == 0;
  });
}

void RoomQueue::decide(Time now) {
  for (Room* room : std::vector(turns_)) {
    if (room->turn_->end > now) continue;
    for (const std::string& key : room->turn_->accounts) {
      // Turns that ran side by side count as one, or a master that is merely slow would be flooded.
      AccountQueue& waiters = queues_[key];
      if (room->turn_->answered || room->turn_->end - kTurn < waiters.last_empty_turn) continue;
      ++waiters.empty_turns;
      waiters.last_empty_turn = now;
    }
    room->end_turn();
  }
  const Usage::Changes changes = usage_.take_changes();
  for (const std::string& key : changes.drawn) {
    if (const Usage::Account* account = find_in(usage_.accounts(), key)) wake_overdrawn(*account);
  }
  if (!changes.freed.empty()) std::ranges::for_each(turns_, &Room::hold_room_for_turn);
  grant_turns(changes.freed, now);
  for (Room* room : turns_) {
    if (room->turn_->end == Time::max()) begin_turn(*room, now);
  }
  trigger_allocation(now);
  for (const Usage::HolderKey& key : changes.idled) {
    if (Room* room = room_of(find_in(usage_.holders(), key))) wake(*room);
  }
}

RoomQueue::Rank RoomQueue::rank(const Room& room, const Amounts& free, Time now) const {
  const Room::Precedence& precedence = room.precedence_;
  const auto exceeds_declined = [&](const auto& left) {
    return std::min(left.second, amount_in(room.wait_.size, left.first)) >
           amount_in(precedence.declined, left.first);
  };
  const bool behind =
      now < precedence.last_declined + kBehindAfterDecline && std::ranges::none_of(free, exceeds_declined);
  double held = 0;
  const Usage::Holder& holder = *room.holder_;
  for (const std::size_t index : holder.binding) {
    const Usage::Account& account = *holder.accounts[index];
    const Amounts* own = find_in(account.by_principal, holder.charges.principal);
    if (own) held = std::max(held, fullness(*own, account.most));
  }
  return {now < precedence.first_until ? 0 : behind ? 2 : 1, held, precedence.last_shown, room.wait_.ticket};
}

void RoomQueue::grant_turns(const std::set<std::string>& freed, Time now) {
  struct Candidate {
    Rank rank;
    Room* room;
    const Usage::Account* account;  // null unless it is in `free_in`
  };
  std::vector<Candidate> candidates;
  // An account's free room is worked out once for all who wait for it. That of a pool depends on the role.
  std::map<const Usage::Account*, Amounts> free_in;
  for (Room* room : ready_) candidates.push_back({rank(*room, room->free(), now), room, nullptr});
  for (const std::string& key : freed) {
    const AccountQueue* waiters = find_in(queues_, key);
    const Usage::Account* account =
        waiters && !waiters->waiting.empty() ? find_in(usage_.accounts(), key) : nullptr;
    if (!account) continue;
    const Amounts* free = account->bound().pool ? nullptr : &(free_in[account] = usage_.free(*account));
    if (free && !allows_an_offer(*free, {})) continue;
    for (const auto& [ticket, room] : waiters->waiting) {
      if (!free) candidates.push_back({rank(*room, room->wait_.size, now), room, nullptr});
      if (free && room->is_enough(*free)) candidates.push_back({rank(*room, *free, now), room, account});
    }
  }
  std::ranges::sort(candidates, {}, &Candidate::rank);
  for (const auto& [place, room, account] : candidates) {
    if (room->turn_ || (account && !room->is_enough(free_in[account]))) continue;
    if (!room->is_enough(room->free())) {
      room->requeue();
      continue;
    }
    room->grant_turn();
    if (account) free_in[account] = usage_.free(*account);
  }
}

void RoomQueue::begin_turn(Room& room, Time now) {
  Room::Turn& turn = *room.turn_;
  if (room.is_partial_turn()) {
    const auto too_soon = [&](const std::string& key) { return now < queues_[key].next_partial_turn; };
    if (std::ranges::any_of(turn.accounts, too_soon)) return;
    for (const std::string& key : turn.accounts) queues_[key].next_partial_turn = now + kBetweenPartialTurns;
  }
  turn.end = now + kTurn;
  if (!turn.revives) return wake(room);
  room.revive();
  for (const std::string& key : turn.accounts) revive_more(queues_[key], now);
}

// The master may have no offer for the next in the queue either, and each turn takes a second. So after a
// turn that brought no offer one more is revived, then three, then seven. No room is kept for them.
void RoomQueue::revive_more(const AccountQueue& waiters, Time now) {
  if (waiters.empty_turns == 0) return;
  std::vector<std::pair<Rank, Room*>> next;
  for (const auto& [ticket, room] : waiters.waiting) {
    if (!room->wait_.parked && room->is_enough(room->left()))
      next.emplace_back(rank(*room, room->wait_.size, now), room);
  }
  std::ranges::sort(next);
  next.resize(std::min(next.size(), (std::size_t{1} << std::min(waiters.empty_turns, 10)) - 1));
  for (const auto& [place, room] : next) room->revive();
}

// The master offers an agent once in each allocation (every second, by default), and to idle frameworks
// before a busy one. Under a limit the idle ones need many allocations to decline all agents, so the busy one
// would wait for many seconds. A REVIVE starts an allocation at once. So while others decline, this revives
// the framework that launched last, or else one whose turn it is.
void RoomQueue::trigger_allocation(Time now) {
  if (now < next_trigger_ || !std::exchange(others_declined_, false)) return;
  const auto lacks_only_an_offer = [](const Room& room) {
    return room.wants_offers_ && !room.wait_.any() && room.offers_ == 0 && room.allows_an_offer(room.left());
  };
  Room* chosen =
      last_to_launch_ != nullptr && lacks_only_an_offer(*last_to_launch_) ? last_to_launch_ : nullptr;
  for (Room* room : turns_) {
    if (chosen == nullptr && room->awaits_offer_ && lacks_only_an_offer(*room)) chosen = room;
  }
  if (chosen == nullptr) return;
  next_trigger_ = now + kBetweenTriggers;
  chosen->revive();
}

void RoomQueue::wake_overdrawn(const Usage::Account& account) {
  if (account.offered.empty()) return;
  const auto is_negative = [](const auto& left) { return left.second < 0; };
  if (!account.bound().pool && std::ranges::none_of(usage_.free(account), is_negative)) return;

  std::map<Usage::HolderKey, Room*> holding;  // in an order that does not depend on addresses
  for (const Usage::Holder* holder : account.holders) {
    if (Room* room = holder->offered.empty() ? nullptr : room_of(holder))
      holding[{holder->framework, holder->role}] = room;
  }
  if (std::ranges::none_of(holding, [](const auto& entry) { return entry.second->overdrawn(); })) return;
  for (const auto& [key, room] : holding) room->end_turn();  // room that is only kept goes first
  for (const auto& [key, room] : holding) {
    if (room->overdrawn()) wake(*room);
  }
}

std::vector<RoomQueue::Waiter> RoomQueue::waiters(const Usage::Account& account) const {
  std::vector<Waiter> all;
  const AccountQueue* waiters = find_in(queues_, account.key);
  if (!waiters) return all;
  for (const auto& [ticket, room] : waiters->waiting) {
    const Room::Wait& wait = room->wait_;
    const bool takes_any = wait.for_any || wait.parked;
    all.push_back({room->holder_.get(), wait.since, takes_any ? Amounts() : wait.more_than,
                   !takes_any && wait.more_than.empty()});
  }
  std::ranges::stable_sort(all, {}, &Waiter::since);
  return all;
}

bool RoomQueue::anyone_waits() const {
  return std::ranges::any_of(queues_, [](const auto& waiters) { return !waiters.second.waiting.empty(); });
}

std::shared_ptr<const Overdraft> RoomQueue::grant_overdraft(const Usage::Holder& holder,
                                                            const Usage::Account& account, Amounts most,
                                                            Duration patience, Time now) {
  Room* room = room_of(&holder);
  if (!room || !room->wants_offers_ || room->overdraft_) return nullptr;
  room->overdraft_ = std::make_shared<Overdraft>(Overdraft{
      .account = account.key, .most = std::move(most), .patience = patience, .until = now + patience});
  room->end_turn();
  room->revive();
  return room->overdraft_;
}

void RoomQueue::put_first(const Usage::Holder& holder, Time until) {
  if (Room* room = room_of(&holder)) room->precedence_.first_until = until;
}

// A framework that subscribes again has two for a moment, of which the later counts.
Room* RoomQueue::room_of(const Usage::Holder* holder) const {
  const auto [first, last] = rooms_.equal_range(holder);
  return first == last ? nullptr : std::prev(last)->second;
}

void RoomQueue::wake(Room& room) {
  if (to_wake_.empty() || to_wake_.back() != &room) to_wake_.push_back(&room);
}

}  // namespace mpp
