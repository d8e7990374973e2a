#include "policy/cluster/footprint.h"

#include <algorithm>

#include "policy/cluster/agent_stock.h"
#include "policy/mesos/roles.h"

namespace mpp {

const Reservation* framework_reservation(const mesos::Resource& resource) {
  const Reservation* last = resource.has_reservation() ? &resource.reservation() : nullptr;
  if (!resource.reservations().empty()) {
    last = &*resource.reservations().rbegin();
    if (last->type() != Reservation::DYNAMIC) return nullptr;
  }
  const auto marks_policy = [](const mesos::Label& label) { return label.key() == kReservationLabel; };
  return last && std::ranges::none_of(last->labels().labels(), marks_policy) ? last : nullptr;
}

bool is_reserved_by(const mesos::Resource& resource, std::string_view role, std::string_view principal) {
  const Reservation* reservation = framework_reservation(resource);
  return reservation && reservation->principal() == principal && owner_of(resource) == role;
}

Footprint footprint_of(const Resources& resources, std::string_view role, std::string_view principal) {
  const bool named = !resources.empty() && resources[0].has_allocation_info();
  Footprint footprint{named ? resources[0].allocation_info().role() : std::string(role)};
  for (const mesos::Resource& resource : resources) {
    const Milli size = size_of(resource);
    const bool is_own = is_reserved_by(resource, footprint.role, principal);
    // Many tasks may have one shared volume, which counts once as a part of the reservation.
    if (size == 0 || (is_own && resource.has_shared())) continue;
    footprint.amounts[resource.name()] += size;
    if (is_own) footprint.reserved[resource.name()] += size;
    if (owner_of(resource) == kDefaultRole && !resource.has_revocable() && is_plain(resource))
      footprint.unreserved[resource.name()] += size;
  }
  return footprint;
}

}  // namespace mpp
