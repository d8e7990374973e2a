#pragma once

// The variables of a task that a root program reads. Mesos starts the executor of a task with an image as
// root on the host, with the task's variables over its own, and all that the executor starts inherits them.

#include <functional>
#include <string_view>

#include "policy/engine/launches/field_table.h"
#include "policy/mesos/common.pb.h"

namespace mpp {

// The root programs that get the variables of a task which has a command and is in no group.
[[nodiscard]] RootPrograms programs_given_variables(const mesos::TaskInfo& task);

// The one among `programs` that the variable would steer, or none.
[[nodiscard]] RootPrograms program_steered_by(const mesos::Environment::Variable& variable,
                                              RootPrograms programs);

// Turns those variables of a Docker task that `chosen` names, and that a root program would read, into `env`
// parameters, which reach only the container. The master shows parameters to everybody, so a variable with a
// secret or a password stays. Returns whether it changed anything.
bool move_variables_to_parameters(mesos::TaskInfo& task, const std::function<bool(std::string_view)>& chosen);

// After the policy has set this variable in a task: keeps its checks off an HTTP proxy, and `curl` in reach.
void keep_checks_working(mesos::TaskInfo& task, std::string_view name, bool group);

}  // namespace mpp
