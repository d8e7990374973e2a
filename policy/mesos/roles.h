#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/mesos/common.pb.h"

namespace mpp {

inline constexpr std::string_view kDefaultRole = "*";

// Why Mesos would refuse this role name, or nothing if it is valid.
[[nodiscard]] std::optional<std::string> role_error(std::string_view role);

// Whether `role` lies strictly below `ancestor`, as "eng/web" lies below "eng".
[[nodiscard]] bool is_ancestor(std::string_view ancestor, std::string_view role);

[[nodiscard]] bool has_capability(const mesos::FrameworkInfo& info,
                                  mesos::FrameworkInfo::Capability::Type capability);

// From `roles` or `role`, whichever the framework's capabilities select.
[[nodiscard]] std::vector<std::string> roles_of(const mesos::FrameworkInfo& info);

}  // namespace mpp
