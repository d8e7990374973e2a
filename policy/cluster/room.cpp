#include "policy/cluster/room.h"

#include <algorithm>

#include "policy/cluster/room_queue.h"

namespace mpp {
namespace {

bool has_less_than(const Amounts& room, const Amounts& wanted) {
  return std::ranges::any_of(room, [&](const auto& left) {
    const Milli amount = amount_in(wanted, left.first);
    return amount > 0 && left.second < amount;
  });
}

}  // namespace

Room::Room(RoomQueue& queue, const std::string& framework, const std::string& role,
           std::function<void()> on_change)
    : queue_(queue), holder_(queue.usage_.hold(framework, role)), on_change_(std::move(on_change)) {
  queue_.rooms_.emplace(holder_.get(), this);
}

Room::~Room() {
  dequeue();
  wait_ = {};
  offered_.clear();
  end_overdraft(Overdraft::State::kUnused);
  end_turn();
  recount();
  std::erase(queue_.to_wake_, this);
  if (queue_.last_to_launch_ == this) queue_.last_to_launch_ = nullptr;
  const auto [first, last] = queue_.rooms_.equal_range(holder_.get());
  queue_.rooms_.erase(std::find_if(first, last, [&](const auto& entry) { return entry.second == this; }));
}

Amounts Room::least(Amounts (Room::*under)(std::size_t) const) const {
  Amounts room;
  for (const std::size_t index : holder_->binding) {
    Amounts one = (this->*under)(index);
    room.empty() ? room.swap(one) : lower_bounds(room, one);
  }
  return room;
}

bool Room::overdraws(std::size_t bound) const {
  return overdraft_ && overdraft_->account == holder_->accounts[bound]->key;
}

Amounts Room::left_under(std::size_t bound) const {
  return overdraws(bound) ? overdraft_->most : queue_.usage_.left(*holder_, bound);
}

Amounts Room::free_under(std::size_t bound) const {
  if (overdraws(bound)) {
    Amounts room = overdraft_->most;
    for (auto& [name, amount] : room) amount = overdraft_->state == Overdraft::State::kShown ? 0 : amount;
    return room;
  }
  Amounts room = queue_.usage_.free(*holder_, bound);
  if (kept_.empty()) return room;
  for (auto& [name, amount] : room) amount += amount_in(counted_, name) - amount_in(offered_, name);
  return room;
}

Amounts Room::for_launch_under(std::size_t bound) const {
  if (overdraws(bound)) return overdraft_->most;
  Amounts room = free_under(bound);
  for (auto& [name, amount] : room) amount += amount_in(offered_, name);
  return room;
}

bool Room::allows_an_offer(const Amounts& room) const {
  return mpp::allows_an_offer(room, holder_->per_task);
}

bool Room::fits(const Amounts& charge) const {
  return std::ranges::none_of(holder_->binding,
                              [&](std::size_t index) { return has_less_than(free_under(index), charge); });
}

bool Room::overdrawn() const {
  return !offered_.empty() && std::ranges::any_of(holder_->binding, [&](std::size_t index) {
    return std::ranges::any_of(free_under(index), [&](const auto& left) {
      return left.second < 0 && amount_in(offered_, left.first) > 0;
    });
  });
}

// The master cannot offer a parked offer's agent to anybody, so nothing is parked during another's turn.
bool Room::may_park() const {
  if (overdraft_) return false;
  if (offers_ > 0 || queue_.turns_.empty()) return true;
  if (turn_ && turn_->revives) return false;
  return std::ranges::none_of(holder_->binding, [&](std::size_t index) {
    const RoomQueue::AccountQueue* waiters = find_in(queue_.queues_, holder_->accounts[index]->key);
    return waiters && waiters->turns > (turn_ ? 1 : 0);
  });
}

bool Room::contended() const {
  return std::ranges::any_of(holder_->binding, [&](std::size_t index) {
    const RoomQueue::AccountQueue* waiters = find_in(queue_.queues_, holder_->accounts[index]->key);
    return waiters && std::ranges::any_of(waiters->waiting, [&](const auto& entry) {
             const Room& other = *entry.second;
             return other.holder_->framework != holder_->framework && other.is_enough(other.left());
           });
  });
}

void Room::count_offer(const Amounts& charge, int sign) {
  offers_ += sign;
  add_amounts(offered_, charge, sign);
  if (!kept_.empty()) return recount();
  add_amounts(counted_, charge, sign);
  queue_.usage_.count_offered(*holder_, charge, sign);
}

void Room::recount() {
  Amounts counted = offered_;
  raise_amounts(counted, kept_);
  Amounts change = counted;
  add_amounts(change, counted_, -1);
  for (const auto& [name, amount] : change)
    queue_.usage_.count_offered(*holder_, {{name, std::abs(amount)}}, amount < 0 ? -1 : 1);
  counted_ = std::move(counted);
}

void Room::note_arrivals(bool any_parked) {
  if (queue_.last_to_launch_ == this && offers_ == 0 && !any_parked && !wait_.any())
    queue_.last_to_launch_ = nullptr;
  if (std::exchange(awaits_offer_, false)) {  // even after its turn, this shows that the master has offers
    for (const Usage::Account* account : holder_->accounts) {
      if (RoomQueue::AccountQueue* waiters = find_in(queue_.queues_, account->key)) waiters->empty_turns = 0;
    }
  }
  if (!turn_ || turn_->end == Time::max()) return;
  turn_->answered = true;
  if (!any_parked) end_turn();
}

bool Room::note_shown(Time now) {
  precedence_.last_shown = now;
  if (turn_ && turn_->end != Time::max()) turn_->size.clear();
  if (!overdraft_ || overdraft_->state == Overdraft::State::kShown) return false;
  overdraft_->state = Overdraft::State::kShown;
  return true;
}

void Room::note_declined(const Amounts& charge, Time now) {
  if (queue_.last_to_launch_ == this && allows_an_offer(charge)) queue_.last_to_launch_ = nullptr;
  if (queue_.queues_.empty()) return;  // nobody has waited lately
  precedence_.last_declined = now;
  precedence_.declined = charge;
}

void Room::note_long_filter() {
  if (queue_.last_to_launch_ != this && !queue_.queues_.empty()) queue_.others_declined_ = true;
}

void Room::note_launch(Time now) {
  queue_.last_to_launch_ = this;
  precedence_.last_declined = precedence_.first_until = {};
  wait_.since = wait_.any() ? now : Time::max();
  end_turn();
}

void Room::wait_for_any(const Amounts& size, Time now) {
  const bool known = std::exchange(wait_.for_any, true);
  note_wanted_size(size, now);
  if (!known) requeue();
}

void Room::wait_for_more(const Amounts& cut_to, const Amounts& size, Time until, Time now) {
  const Amounts known = wait_.more_than;
  lower_bounds(wait_.more_than, cut_to);
  wait_.more_than_until = std::max(wait_.more_than_until, until);
  note_wanted_size(size, now);
  if (known != wait_.more_than) requeue();
}

void Room::wait_for_better_offer(const Amounts& size, Time now) {
  wait_.for_better_offer = true;
  note_wanted_size(size, now);
  requeue();
}

void Room::note_wanted_size(const Amounts& size, Time now) {
  raise_amounts(wait_.size, size);
  wait_.since = std::min(wait_.since, now);
  if (wait_.ticket == 0) wait_.ticket = ++queue_.tickets_;
}

void Room::note_revive() {
  wait_.more_than.clear();
  wait_.for_better_offer = false;
  requeue();
}

void Room::revive() {
  revive_due_ = awaits_offer_ = true;
  wait_.for_any = false;
  note_revive();
  queue_.wake(*this);
}

void Room::end_overdraft(Overdraft::State outcome) {
  if (!overdraft_) return;
  std::exchange(overdraft_, nullptr)->state = outcome;
  requeue();
}

// Whether this much room would end the framework's wait.
bool Room::is_enough(const Amounts& room) const {
  const auto has_grown = [&](const auto& cut) {
    const Milli* left = find_in(room, cut.first);
    return !left || *left > cut.second;
  };
  return allows_an_offer(room) && (wait_.for_any || wait_.for_better_offer || wait_.parked ||
                                   std::ranges::any_of(wait_.more_than, has_grown));
}

// A framework queues only under the limits that lack room for it. So when a shared `total` frees room, the
// frameworks that are at their `per_principal` are not looked at.
void Room::requeue() {
  dequeue();
  if (!wait_.any() || turn_ || overdraft_) return;
  if (is_enough(free())) return queue_.ready_.push_back(this);
  for (const std::size_t index : holder_->binding) {
    const Amounts room = free_under(index);
    const auto still_cut = [&](const auto& cut) {
      return room.contains(cut.first) && amount_in(room, cut.first) <= cut.second;
    };
    if (!allows_an_offer(room) || std::ranges::any_of(wait_.more_than, still_cut))
      queue_.queues_[wait_.accounts.emplace_back(holder_->accounts[index]->key)].waiting[wait_.ticket] = this;
  }
}

void Room::dequeue() {
  for (const std::string& key : std::exchange(wait_.accounts, {}))
    queue_.queues_[key].waiting.erase(wait_.ticket);
  std::erase(queue_.ready_, this);
}

void Room::grant_turn() {
  dequeue();
  turn_ = Turn{.size = wait_.size, .revives = !wait_.parked, .answered = wait_.parked};
  for (const std::size_t index : holder_->binding) {
    const Usage::Account& account = *holder_->accounts[index];
    ++queue_.queues_[turn_->accounts.emplace_back(account.key)].turns;
    for (auto& [name, amount] : turn_->size) {
      if (const Milli* most = find_in(account.most, name)) amount = std::min(amount, *most);
    }
  }
  queue_.turns_.push_back(this);
  hold_room_for_turn();
}

void Room::hold_room_for_turn() {
  if (turn_->size.empty() || (!kept_.empty() && !has_less_than(kept_, turn_->size))) return;
  Amounts room = free();
  for (auto& [name, amount] : room)
    amount = std::clamp<Milli>(amount, 0, amount_in(turn_->size, name)) + amount_in(offered_, name);
  raise_amounts(kept_, room);
  recount();
}

// Whether the turn would bring less CPU or memory than the offer that the framework waits for.
bool Room::is_partial_turn() const {
  const auto lacks = [&](std::string_view name) {
    const Milli* kept = find_in(kept_, name);
    return kept && *kept - amount_in(offered_, name) < amount_in(turn_->size, name);
  };
  return turn_->revives && (lacks("cpus") || lacks("mem"));
}

void Room::end_turn() {
  if (!turn_) return;
  for (const std::string& key : turn_->accounts) --queue_.queues_[key].turns;
  turn_.reset();
  std::erase(queue_.turns_, this);
  kept_.clear();
  recount();
  requeue();
  if (wait_.since != Time::max()) queue_.wake(*this);
}

Room::Verdict Room::review(bool wants_offers, const Amounts* parked, Time now) {
  wants_offers_ = wants_offers;
  if (overdraft_ && overdraft_->state == Overdraft::State::kAwaitingOffer) {
    if (!wants_offers) end_overdraft(Overdraft::State::kUnused);
    if (overdraft_ && now >= overdraft_->until) end_overdraft(Overdraft::State::kNoOffer);
  }
  if (!wants_offers) {
    dequeue();
    wait_ = {};
    end_turn();
  }
  if (!wait_.more_than.empty() && now >= wait_.more_than_until) note_revive();
  if (parked) note_wanted_size(*parked, now);
  if (const bool has_parked = parked != nullptr; std::exchange(wait_.parked, has_parked) != has_parked)
    requeue();
  if (turn_ && turn_->answered && !parked) end_turn();
  if (wait_.ticket != 0 && !wait_.any() && !turn_ && !overdraft_) wait_ = {};
  // Marathon gives up on a volume that it does not see within 20 seconds.
  const bool suppress = wait_.for_any && !overdraft_ && !queue_.usage_.has_idle_reservation(*holder_);
  return {suppress, std::exchange(revive_due_, false)};
}

Time Room::due() const {
  if (overdraft_ && overdraft_->state == Overdraft::State::kAwaitingOffer) return overdraft_->until;
  return wait_.more_than.empty() ? Time::max() : wait_.more_than_until;
}

}  // namespace mpp
