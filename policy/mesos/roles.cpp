#include "policy/mesos/roles.h"

#include <algorithm>

#include "policy/text/words.h"

namespace mpp {

std::optional<std::string> role_error(std::string_view role) {
  if (role == kDefaultRole) return std::nullopt;
  if (role.empty()) return "a role cannot be empty";
  for (const std::string_view part : words::split(role, '/')) {
    if (part.empty()) return "a role cannot start or end with a slash, or have two in a row";
    if (part == "." || part == ".." || part == "*") {
      return "'" + std::string(part) + "' cannot be a component of a role";
    }
    if (part.front() == '-') return "a component of a role cannot start with a dash";
    if (part.find_first_of("\t\n\v\f\r \x7f") != std::string_view::npos) {
      return "a role cannot contain white space or a delete character";
    }
  }
  return std::nullopt;
}

bool is_ancestor(std::string_view ancestor, std::string_view role) {
  return role.size() > ancestor.size() && role[ancestor.size()] == '/' && role.starts_with(ancestor);
}

bool has_capability(const mesos::FrameworkInfo& info, mesos::FrameworkInfo::Capability::Type capability) {
  return std::any_of(info.capabilities().begin(), info.capabilities().end(),
                     [&](const auto& held) { return held.type() == capability; });
}

std::vector<std::string> roles_of(const mesos::FrameworkInfo& info) {
  if (!has_capability(info, mesos::FrameworkInfo::Capability::MULTI_ROLE)) return {info.role()};
  return {info.roles().begin(), info.roles().end()};
}

}  // namespace mpp
