#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "policy/engine/offers/offer_case.h"

namespace mpp {

// An offer that the master counts as outstanding, and that the framework was shown or that is parked.
struct HeldOffer {
  std::string agent_id;
  std::string bytes;  // the real offer, as it was cut; serialised, it takes a fraction of the memory
  std::shared_ptr<const Lens> lens;
  Time since;                         // it was shown, or parked
  std::unique_ptr<OfferNotes> notes;  // null where they would be empty
  Milli cpus = 0;                     // as shown
  Milli mem = 0;
  bool spent = false;  // a call that uses it is in flight

  [[nodiscard]] mesos::Offer real() const {
    mesos::Offer offer;
    offer.ParsePartialFromString(bytes);
    return offer;
  }
};

using OffersById = std::unordered_map<std::string, HeldOffer>;  // by offer id

}  // namespace mpp
