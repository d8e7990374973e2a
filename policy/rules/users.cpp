#include "policy/rules/users.h"

#include <cstdint>

#include "policy/mesos/commands.h"
#include "policy/rules/docker_options.h"
#include "policy/text/words.h"

namespace mpp {

bool is_user_name(std::string_view user) {
  return user.find(':') == std::string_view::npos &&
         user.find_first_not_of("0123456789") != std::string_view::npos;
}

bool may_be_root(std::string_view user) {
  const std::string_view name = words::trim(user.substr(0, user.find_first_of(std::string_view(":\0", 2))));
  // Mesos's executor gets the user as a flag, and so would read the name from a file.
  if (name == "root" || user.starts_with("file://")) return true;
  if (name.find_first_not_of("+-0123456789") != std::string_view::npos) return false;
  // Some runtimes cut a uid to 32 bits, and the kernel takes -1 to mean "stay as you are".
  return words::integer<std::int32_t>(name).value_or(0) <= 0;
}

bool names_root_group(std::string_view user) {
  const auto parts = words::split(user, ':');
  return parts.size() > 1 && !parts[1].empty() && may_be_root(parts[1]);
}

NamedUser mesos_user(const mesos::CommandInfo& command, const mesos::FrameworkInfo& framework,
                     const mesos::ExecutorInfo* parent) {
  if (command.has_user()) return {"command.user", command.user()};
  if (parent && parent->command().has_user()) return {"its executor's user", parent->command().user()};
  return {kFrameworksUser, framework.user()};
}

std::string running_user(const mesos::TaskInfo& task, const mesos::FrameworkInfo& framework,
                         const mesos::ExecutorInfo* parent) {
  const bool handed_over = is_handed_over(task, parent != nullptr);
  const mesos::ContainerInfo& container = handed_over ? task.executor().container() : task.container();
  if (!is_docker(container))
    return mesos_user(handed_over ? task.executor().command() : task.command(), framework, parent).name;
  const auto options = docker_options(container);
  const std::string* user = last_value(options, "user");
  return user ? *user : "";
}

}  // namespace mpp
