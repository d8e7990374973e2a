#include "policy/protocol/offer_book.h"

#include <algorithm>

namespace mpp {

void move_some_ids(std::vector<std::string>& from, google::protobuf::RepeatedPtrField<mesos::OfferID>& to) {
  constexpr int kMostInOneCall = 2000;  // the master handles a call in one piece, and others wait
  for (; !from.empty() && to.size() < kMostInOneCall; from.pop_back())
    to.Add()->set_value(std::move(from.back()));
}

HeldOffer* OfferBook::usable(const std::string& id) {
  HeldOffer* offer = find_in(held_, id);
  return offer && !offer->spent ? offer : nullptr;
}

std::vector<std::string> OfferBook::oldest_first() const {
  std::vector<std::pair<Time, std::string>> usable;
  for (const auto& [id, offer] : held_) {
    if (!offer.spent) usable.emplace_back(offer.since, id);
  }
  std::ranges::sort(usable);
  std::vector<std::string> ids;
  for (auto& [since, id] : usable) ids.push_back(std::move(id));
  return ids;
}

bool OfferBook::next_call(mesos::Call& call) {
  if (declines_.empty()) return false;
  auto& [seconds, ids] = *declines_.begin();
  call.set_type(mesos::Call::DECLINE);
  call.mutable_decline()->mutable_filters()->set_refuse_seconds(seconds);
  move_some_ids(ids, *call.mutable_decline()->mutable_offer_ids());
  if (ids.empty()) declines_.erase(declines_.begin());
  return true;
}

}  // namespace mpp
