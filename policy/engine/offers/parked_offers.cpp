#include "policy/engine/offers/parked_offers.h"

#include <algorithm>
#include <limits>

namespace mpp {

ParkedOffers::Showings ParkedOffers::showings(std::string_view agent) const {
  const Showings* found = shown_.empty() ? nullptr : find_in(shown_, NameHash()(agent));
  return found ? *found : Showings();
}

void ParkedOffers::note_shown(std::string_view agent) {
  if (!tracks_agents()) return;
  constexpr std::size_t kMostAgents = 200'000;  // agents come and go, and their ids never return
  if (shown_.size() > kMostAgents || clock_ == std::numeric_limits<std::int32_t>::max()) {
    shown_.clear();
    clock_ = 1;
  }
  Showings& own = shown_[NameHash()(agent)];
  own = {++clock_, own.times + 1};
}

void ParkedOffers::add(const std::string& id, HeldOffer offer) {
  track_agents();
  oldest_due_ = std::min(due(), offer.since + kTurn);
  const Order order(showings(offer.agent_id).last, ++arrivals_);
  orders_[id] = order;
  offers_.try_emplace(order, id, std::move(offer));
}

void ParkedOffers::erase(const std::string& id) {
  if (const auto order = orders_.extract(id)) offers_.erase(order.mapped());
}

std::vector<std::string> ParkedOffers::take_all() {
  std::vector<std::string> ids;
  for (auto& [order, offer] : std::exchange(offers_, {})) ids.push_back(std::move(offer.first));
  orders_.clear();
  return ids;
}

const Amounts* ParkedOffers::next_size() const {
  return offers_.empty() ? nullptr : &offers_.begin()->second.second.notes->size();
}

ParkedOffers::Offers::iterator ParkedOffers::hand_over(Offers::iterator entry, const Present& present) {
  const auto [id, offer] = std::move(entry->second);
  orders_.erase(id);
  const auto next = offers_.erase(entry);
  present(id, offer);
  return next;
}

void ParkedOffers::release(const Room& room, Time now, const Present& present) {
  if (offers_.empty()) return;
  const Amounts left = room.left();
  Amounts free = room.free();
  const auto fits = [&](const Amounts& charge) {  // once it is cut to what use leaves now
    return std::ranges::all_of(free, [&](const auto& one) {
      return std::min(amount_in(charge, one.first), amount_in(left, one.first)) <=
             std::max<Milli>(one.second, 0);
    });
  };
  // The rest go at the next alarm, so that a large cluster's offers do not hold other frameworks up.
  int budget = 1000;
  const auto is_spent = [&] {
    if (budget == 0) oldest_due_ = now;
    return budget-- == 0;
  };
  bool any_free = room.allows_an_offer(free);
  for (auto entry = offers_.begin(); entry != offers_.end() && any_free;) {
    if (!fits(entry->second.second.notes->charge)) {
      ++entry;
      continue;
    }
    if (is_spent()) return;
    entry = hand_over(entry, present);
    any_free = room.allows_an_offer(free = room.free());
  }

  const bool any_left = room.allows_an_offer(left);
  if (now < oldest_due_ && any_left && room.may_park()) return;
  oldest_due_ = Time::max();
  for (auto entry = offers_.begin(); entry != offers_.end();) {
    if (const Time end = entry->second.second.since + kTurn; now < end && any_left && room.may_park()) {
      oldest_due_ = std::min(oldest_due_, end);
      ++entry;
      continue;
    }
    if (is_spent()) return;
    entry = hand_over(entry, present);
  }
}

}  // namespace mpp
