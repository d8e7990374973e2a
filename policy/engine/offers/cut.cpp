#include "policy/engine/offers/cut.h"

#include <algorithm>

#include "policy/mesos/roles.h"

namespace mpp {
namespace {

bool is_cuttable(const OfferCase& offer, const mesos::Resource& resource, std::string_view name) {
  const Lens& lens = *offer.role->lens;
  return resource.name() == name && !is_reserved_by(resource, lens.real, offer.terms.principal) &&
         lens.shows(resource);
}

}  // namespace

Milli cuttable_amount(const OfferCase& offer, std::string_view name) {
  Milli sum = 0;
  for (const mesos::Resource& resource : offer.offer->resources()) {
    if (is_cuttable(offer, resource, name)) sum += size_of(resource);
  }
  return sum;
}

int cuttable_parts(const OfferCase& offer, std::string_view name) {
  return static_cast<int>(std::ranges::count_if(
      offer.offer->resources(), [&](const mesos::Resource& part) { return is_cuttable(offer, part, name); }));
}

Milli cut_offer(OfferCase& offer, std::string_view name, Milli most, int skip) {
  Resources parts =
      trim_offer(offer, [&](const mesos::Resource& part) { return is_cuttable(offer, part, name); });
  if (parts.empty()) return 0;
  // A framework passes over the volumes and labelled reservations that another principal has made.
  const auto rank = [&](const mesos::Resource* part) {
    const std::string_view maker = principal_of_claim(*part);
    return std::tuple(maker.empty() || maker == offer.terms.principal, !part->has_revocable(),
                      owner_of(*part) == kDefaultRole ? 0 : owner_of(*part).size());
  };
  std::ranges::stable_sort(parts.pointer_begin(), parts.pointer_end(), std::greater(), rank);
  std::rotate(parts.pointer_begin(), parts.pointer_begin() + skip % parts.size(), parts.pointer_end());
  const bool whole_units = name == "gpus" || parts[0].type() != mesos::Value::SCALAR;
  move_amount(parts, *offer.offer->mutable_resources(), name, whole_units ? most - most % 1000 : most, false);
  return cuttable_amount(offer, name);
}

}  // namespace mpp
