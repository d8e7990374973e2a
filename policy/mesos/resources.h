#pragma once

// Mesos's resource arithmetic. A resource is an identity (name, reservations, disk and so on) and a
// value (a scalar, ranges or a set). Unless a function says otherwise it takes resources in normal
// form, which is Mesos's post-refinement format.

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/mesos/amounts.h"
#include "policy/mesos/resource.pb.h"

namespace mpp {

using Resources = google::protobuf::RepeatedPtrField<mesos::Resource>;
using Reservation = mesos::Resource::ReservationInfo;
using Reservations = google::protobuf::RepeatedPtrField<Reservation>;

// Labels with this prefix, on tasks and on reservations, belong to the proxy.
inline constexpr std::string_view kProxyLabelPrefix = "mesos-policy-proxy/";

[[nodiscard]] inline bool is_standard_resource(std::string_view name) {
  return name == "cpus" || name == "mem" || name == "disk" || name == "gpus" || name == "ports";
}

// Why Mesos would refuse this resource, in any format, or nothing if it is valid.
[[nodiscard]] std::optional<std::string> resource_error(const mesos::Resource& resource);

// From any format to normal form.
void normalize(mesos::Resource& resource);
// From normal form to the pre-refinement format. One with a refined reservation stays as it is.
void to_legacy(mesos::Resource& resource);

// The role of the last reservation, or "*". Takes any format.
[[nodiscard]] std::string_view owner_of(const mesos::Resource& resource);

// Keys and values in one fixed order, for comparing.
[[nodiscard]] std::vector<std::pair<std::string_view, std::string_view>> sorted_labels(
    const mesos::Labels& labels);
[[nodiscard]] bool same_reservations(const Reservations& left, const Reservations& right);
// Whether one could draw on the other. Values and allocation roles do not count.
[[nodiscard]] bool same_identity(const mesos::Resource& left, const mesos::Resource& right);
// False for what is taken whole or not at all: volumes, shared resources and exclusive disks.
[[nodiscard]] bool is_divisible(const mesos::Resource& resource);
[[nodiscard]] inline bool is_volume(const mesos::Resource& resource) {
  return resource.has_disk() && resource.disk().has_persistence();
}

// These four work on values alone, which must be of one type. They take any format.
[[nodiscard]] Milli size_of(const mesos::Resource& resource);
void add_value(mesos::Resource& to, const mesos::Resource& more);
void subtract_value(mesos::Resource& from, const mesos::Resource& less);
// Reduces `resource` to the part that `limit` also has.
void intersect_value(mesos::Resource& resource, const mesos::Resource& limit);

// Sums by name, leaving out revocable resources. Takes any format.
[[nodiscard]] Amounts amounts_of(const Resources& resources);

[[nodiscard]] mesos::Resource scalar_resource(std::string_view name, Milli amount);
// For messages to people, as in "cpus(dev):2".
[[nodiscard]] std::string resource_text(const mesos::Resource& resource);

}  // namespace mpp
