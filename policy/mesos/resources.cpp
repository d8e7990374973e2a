#include "policy/mesos/resources.h"

#include <algorithm>
#include <vector>

#include "policy/mesos/roles.h"

namespace mpp {
namespace {

// Mesos ignores the order of labels, and takes a missing value for an empty one.
bool same_labels(const mesos::Labels& left, const mesos::Labels& right) {
  return left.labels_size() == right.labels_size() && sorted_labels(left) == sorted_labels(right);
}

bool same_reservation(const Reservation& left, const Reservation& right) {
  return left.type() == right.type() && left.role() == right.role() &&
         left.has_principal() == right.has_principal() && left.principal() == right.principal() &&
         left.has_labels() == right.has_labels() && same_labels(left.labels(), right.labels());
}

bool same_disk(const mesos::Resource::DiskInfo& left, const mesos::Resource::DiskInfo& right) {
  const auto& a = left.source();
  const auto& b = right.source();
  return left.has_persistence() == right.has_persistence() &&
         left.persistence().id() == right.persistence().id() && left.has_source() == right.has_source() &&
         a.type() == b.type() && a.path().root() == b.path().root() && a.mount().root() == b.mount().root() &&
         a.id() == b.id() && a.profile() == b.profile() && a.vendor() == b.vendor() &&
         same_labels(a.metadata(), b.metadata());
}

}  // namespace

std::vector<std::pair<std::string_view, std::string_view>> sorted_labels(const mesos::Labels& labels) {
  std::vector<std::pair<std::string_view, std::string_view>> pairs;
  for (const auto& label : labels.labels()) pairs.emplace_back(label.key(), label.value());
  std::sort(pairs.begin(), pairs.end());
  return pairs;
}

void normalize(mesos::Resource& resource) {
  if (resource.reservations().empty() && resource.role() != kDefaultRole) {
    Reservation& reservation = *resource.add_reservations();
    if (resource.has_reservation()) reservation.Swap(resource.mutable_reservation());
    reservation.set_type(resource.has_reservation() ? Reservation::DYNAMIC : Reservation::STATIC);
    reservation.set_role(resource.role());
  }
  resource.clear_role();
  resource.clear_reservation();
}

void to_legacy(mesos::Resource& resource) {
  if (resource.reservations_size() > 1) return;
  resource.set_role(std::string(owner_of(resource)));
  if (!resource.reservations().empty() && resource.reservations(0).type() == Reservation::DYNAMIC) {
    resource.mutable_reservation()->Swap(resource.mutable_reservations(0));
    resource.mutable_reservation()->clear_type();
    resource.mutable_reservation()->clear_role();
  }
  resource.clear_reservations();
}

std::string_view owner_of(const mesos::Resource& resource) {
  return resource.reservations().empty() ? resource.role() : resource.reservations().rbegin()->role();
}

bool same_reservations(const Reservations& left, const Reservations& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(), same_reservation);
}

bool same_identity(const mesos::Resource& left, const mesos::Resource& right) {
  return left.name() == right.name() && left.type() == right.type() &&
         left.has_revocable() == right.has_revocable() && left.has_shared() == right.has_shared() &&
         left.provider_id().value() == right.provider_id().value() && left.has_disk() == right.has_disk() &&
         (!left.has_disk() || same_disk(left.disk(), right.disk())) &&
         same_reservations(left.reservations(), right.reservations());
}

bool is_divisible(const mesos::Resource& resource) {
  using Source = mesos::Resource::DiskInfo::Source;
  if (resource.has_shared() || is_volume(resource)) return false;
  if (!resource.has_disk() || !resource.disk().has_source()) return true;
  const Source& source = resource.disk().source();
  return source.type() == Source::PATH || (source.type() == Source::RAW && !source.has_id());
}

mesos::Resource scalar_resource(std::string_view name, Milli amount) {
  mesos::Resource resource;
  resource.set_name(std::string(name));
  resource.set_type(mesos::Value::SCALAR);
  resource.mutable_scalar()->set_value(from_milli(amount));
  return resource;
}

std::string resource_text(const mesos::Resource& resource) {
  std::string text = resource.name() + '(' + std::string(owner_of(resource)) + ')';
  if (is_volume(resource)) text += '[' + resource.disk().persistence().id() + ']';
  if (resource.type() == mesos::Value::SCALAR) return text + ':' + milli_text(size_of(resource));
  std::string members;
  for (const auto& range : resource.ranges().range()) {
    members += ',' + std::to_string(range.begin()) + '-' + std::to_string(range.end());
  }
  for (const auto& item : resource.set().item()) members += ',' + item;
  members.erase(0, 1);
  return text + (resource.type() == mesos::Value::RANGES ? ":[" + members + ']' : ":{" + members + '}');
}

}  // namespace mpp
