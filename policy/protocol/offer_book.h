#pragma once

#include <map>
#include <string>
#include <vector>

#include "policy/engine/offers/held_offer.h"
#include "policy/mesos/scheduler.pb.h"

namespace mpp {

// The offers that a framework holds, and those that the proxy has yet to hand back to the master.
class OfferBook {
 public:
  [[nodiscard]] OffersById& held() { return held_; }
  [[nodiscard]] const OffersById& held() const { return held_; }
  // Null unless the framework may use it.
  [[nodiscard]] HeldOffer* usable(const std::string& id);
  // The ids of those that it may use, the oldest first.
  [[nodiscard]] std::vector<std::string> oldest_first() const;

  void decline(std::string id, double refuse_seconds) { declines_[refuse_seconds].push_back(std::move(id)); }
  [[nodiscard]] bool has_declines() const { return !declines_.empty(); }
  // Fills in one call for many offers, but for the framework's id.
  [[nodiscard]] bool next_call(mesos::Call& call);

  void clear() { *this = {}; }

 private:
  OffersById held_;
  std::map<double, std::vector<std::string>> declines_;
};

// Moves as many ids as one call should carry.
void move_some_ids(std::vector<std::string>& from, google::protobuf::RepeatedPtrField<mesos::OfferID>& to);

}  // namespace mpp
