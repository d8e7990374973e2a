#pragma once

#include <string>
#include <string_view>

#include "policy/mesos/common.pb.h"

namespace mpp {

// Docker also takes a number and a group. Mesos looks the text up as a name.
[[nodiscard]] bool is_user_name(std::string_view user);

// Whether a user's name, or Docker's "user:group", is root, uid 0 in any spelling, or left to a default.
[[nodiscard]] bool may_be_root(std::string_view user);

// Whether Docker's "user:group" names root's group, to which many files of the host are open.
[[nodiscard]] bool names_root_group(std::string_view user);

inline constexpr const char* kFrameworksUser = "the framework's user";

struct NamedUser {
  const char* source;
  const std::string& name;
};

// Whom the Mesos containerizer runs a command as. `parent` is the executor of a task in a group, or null.
[[nodiscard]] NamedUser mesos_user(const mesos::CommandInfo& command, const mesos::FrameworkInfo& framework,
                                   const mesos::ExecutorInfo* parent);

// Whom a task, or the custom executor that takes it, runs as. Empty for the USER of a Docker image.
[[nodiscard]] std::string running_user(const mesos::TaskInfo& task, const mesos::FrameworkInfo& framework,
                                       const mesos::ExecutorInfo* parent);

}  // namespace mpp
