#pragma once

#include <string>
#include <string_view>

#include "policy/mesos/resources.h"

namespace mpp {

// Marks the proxy's own reservations. Its value is the name of the policy's entry.
inline constexpr std::string_view kReservationLabel = "mesos-policy-proxy/reservation";
static_assert(kReservationLabel.starts_with(kProxyLabelPrefix));

// The owner of a dynamic reservation. Mesos records no framework, so it belongs to every framework that has
// this real role and principal.
struct Reserver {
  std::string role;
  std::string principal;  // empty for none

  auto operator<=>(const Reserver&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// The last reservation of a resource in any format, or null if that is static or made for an entry of
// `reservations`.
[[nodiscard]] const Reservation* framework_reservation(const mesos::Resource& resource);
[[nodiscard]] bool is_reserved_by(const mesos::Resource& resource, std::string_view role,
                                  std::string_view principal);

// What a task or an executor holds, revocable resources included.
struct Footprint {
  std::string role;  // the real one
  Amounts amounts = {};
  Amounts reserved = {};    // the part of `amounts` that lies on its framework's own reservations
  Amounts unreserved = {};  // the part that a `reservations` entry could take; see is_plain

  auto operator<=>(const Footprint&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// `role` and `principal` are the framework's. The resources' `allocation_info` overrides `role`.
[[nodiscard]] Footprint footprint_of(const Resources& resources, std::string_view role,
                                     std::string_view principal);

}  // namespace mpp
