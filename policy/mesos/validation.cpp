#include "policy/mesos/validation.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "policy/mesos/bodies.h"
#include "policy/mesos/resources.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

using Fault = std::optional<std::string>;

std::string missing_field(std::string_view field) {
  return "Expecting '" + std::string(field) + "' to be present";
}

Fault uuid_error(const std::string& uuid) {
  const int version = uuid.size() == 16 ? static_cast<unsigned char>(uuid[6]) >> 4 : 0;
  if (version >= 1 && version <= 5) return std::nullopt;
  return "Not a valid UUID";
}

Fault value_error(const mesos::Resource& resource) {
  const int values = int{resource.has_scalar()} + int{resource.has_ranges()} + int{resource.has_set()};
  if (values == 1 && resource.type() == mesos::Value::SCALAR && resource.has_scalar()) {
    const double value = resource.scalar().value();
    if (value == 0 || (std::isfinite(value) && to_milli(value) > 0)) return std::nullopt;
    return "Invalid scalar resource: value <= 0";
  }
  if (values == 1 && resource.type() == mesos::Value::RANGES && resource.has_ranges()) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
    for (const auto& range : resource.ranges().range()) {
      if (range.begin() > range.end()) return "Invalid ranges resource: begin > end";
      ranges.emplace_back(range.begin(), range.end());
    }
    std::ranges::sort(ranges);
    const auto overlap = [](const auto& low, const auto& high) { return high.first <= low.second; };
    if (std::adjacent_find(ranges.begin(), ranges.end(), overlap) == ranges.end()) return std::nullopt;
    return "Invalid ranges resource: overlapping ranges";
  }
  if (values == 1 && resource.type() == mesos::Value::SET && resource.has_set()) {
    const auto& items = resource.set().item();
    if (std::ssize(std::set<std::string_view>(items.begin(), items.end())) == items.size())
      return std::nullopt;
    return "Invalid set resource: duplicated elements";
  }
  return "Invalid resource: its value does not fit its type";
}

Fault reservations_error(const mesos::Resource& resource) {
  if (resource.reservations().empty()) {
    if (!resource.has_reservation()) return role_error(resource.role());
    if (resource.reservation().has_type() || resource.reservation().has_role()) {
      return "'type' and 'role' must not be set in 'Resource.reservation'";
    }
    if (resource.role() == kDefaultRole)
      return "Invalid reservation: role \"*\" cannot be dynamically reserved";
    return role_error(resource.role());
  }
  const Reservation* below = nullptr;
  for (const Reservation& reservation : resource.reservations()) {
    if (!reservation.has_type()) return "Invalid reservation: 'type' must be set";
    if (reservation.role() == kDefaultRole) return "Invalid reservation: role \"*\" cannot be reserved";
    if (auto error = role_error(reservation.role())) return error;
    if (below &&
        (reservation.type() == Reservation::STATIC || !is_ancestor(below->role(), reservation.role()))) {
      return "Invalid refined reservation: it must be dynamic, and for a role below the one before";
    }
    below = &reservation;
  }
  if (resource.has_role() && (resource.reservations_size() > 1 || resource.role() != owner_of(resource))) {
    return "Invalid resource format: 'role' does not match 'reservations'";
  }
  return std::nullopt;
}

}  // namespace

Fault resource_error(const mesos::Resource& resource) {
  if (resource.name().empty()) return "Empty resource name";
  if (auto error = value_error(resource)) return error;
  return reservations_error(resource);
}

Fault call_error(const mesos::Call& call) {
  using mesos::Call;
  const Call::Type type = call.type();
  if (!call.has_type()) return missing_field("type");
  if (type != Call::SUBSCRIBE && !call.has_framework_id()) return missing_field("framework_id");
  if (type == Call::UNKNOWN) return "A call of type UNKNOWN is not supported";
  if (type != Call::REVIVE && type != Call::SUPPRESS && lacks_typed_body(call))
    return missing_field(words::lower(Call::Type_Name(type)));
  const std::string& id = call.framework_id().value();
  if (type == Call::SUBSCRIBE && call.subscribe().framework_info().id().value() != id)
    return "'framework_id' differs from 'subscribe.framework_info.id'";
  if (type == Call::UPDATE_FRAMEWORK && call.update_framework().framework_info().id().value() != id)
    return "'framework_id' differs from 'update_framework.framework_info.id'";
  if (type == Call::ACKNOWLEDGE) return uuid_error(call.acknowledge().uuid());
  if (type == Call::ACKNOWLEDGE_OPERATION_STATUS) {
    if (auto error = uuid_error(call.acknowledge_operation_status().uuid())) return error;
    if (!call.acknowledge_operation_status().has_agent_id()) return missing_field("agent_id");
  }
  return std::nullopt;
}

Fault launched_id_error(const mesos::Call::Accept& accept) {
  const auto is_text = [](const auto& id) { return words::is_utf8(id.value()); };
  const auto has_text_ids = [&](const mesos::TaskInfo& task) {
    return is_text(task.task_id()) && is_text(task.executor().executor_id());
  };
  for (const mesos::Offer::Operation& operation : accept.operations()) {
    const auto& tasks = operation.launch().task_infos();
    const auto& group = operation.launch_group().task_group().tasks();
    if (!is_text(operation.id()) || !is_text(operation.launch_group().executor().executor_id()) ||
        !std::ranges::all_of(tasks, has_text_ids) || !std::ranges::all_of(group, has_text_ids)) {
      return "The id of a task, an executor or an operation is not UTF-8";
    }
  }
  return std::nullopt;
}

Fault subscription_error(const mesos::Call::Subscribe& subscribe) {
  const mesos::FrameworkInfo& info = subscribe.framework_info();
  // Masters check this from 1.8 on. An earlier one aborts on a slash (MESOS-8470).
  const std::string& id = info.id().value();
  const auto is_forbidden = [](unsigned char c) { return c < ' ' || c == 0x7f || c == '/' || c == '\\'; };
  if (id.size() > 255) return "ID must not be greater than 255 characters";
  if (id == "." || id == "..") return "'" + id + "' is disallowed";
  if (std::ranges::any_of(id, is_forbidden)) return "'" + id + "' contains invalid characters";
  // An agent would look up only the part before it.
  if (info.user().find('\0') != std::string::npos)
    return "'FrameworkInfo.user' must not hold a NUL character";
  if (has_capability(info, mesos::FrameworkInfo::Capability::MULTI_ROLE)) {
    if (info.has_role())
      return "'FrameworkInfo.role' must not be set when the framework is MULTI_ROLE capable";
  } else if (!info.roles().empty()) {
    return "'FrameworkInfo.roles' must not be set when the framework is not MULTI_ROLE capable";
  }
  std::set<std::string, std::less<>> roles;
  for (const std::string& role : roles_of(info)) {
    if (auto error = role_error(role))
      return "'" + role + "' in FrameworkInfo is not a valid role: " + *error;
    if (!roles.insert(role).second) return "'FrameworkInfo.roles' contains duplicate items: { " + role + " }";
  }
  for (const std::string& role : subscribe.suppressed_roles()) {
    if (!roles.contains(role)) return "Suppressed role '" + role + "' is not contained in the set of roles";
  }
  for (const auto& [role, constraints] : subscribe.offer_constraints().role_constraints()) {
    if (!roles.contains(role)) {
      return "Offer constraints specify role '" + role + "', which is not contained in the set of roles";
    }
    const auto is_empty = [](const auto& group) { return group.attribute_constraints().empty(); };
    const auto& groups = constraints.groups();
    if (groups.empty() || std::ranges::any_of(groups, is_empty)) {
      return "Offer constraints are not valid: role '" + role + "' has no groups, or an empty one";
    }
  }
  return std::nullopt;
}

}  // namespace mpp
