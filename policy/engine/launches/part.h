#pragma once

#include <span>
#include <vector>

#include "policy/engine/entry_in_force.h"
#include "policy/engine/launches/field_table.h"
#include "policy/mesos/commands.h"
#include "policy/mesos/resources.h"

namespace mpp {

// A task or an executor: the fields that both have, and where it stands in its launch.
struct Part {
  std::span<const EntryInForce> entries;
  const mesos::ContainerInfo& container;
  const mesos::CommandInfo& command;
  const Resources& resources;
  std::vector<CheckCommand<const mesos::CommandInfo>> checks = {};
  // False for the default executor and for a task that a custom executor takes. Only what such a part
  // asks for in so many words counts, and not the user, network or image that it would have by default.
  bool runs = true;
  bool is_nested = false;  // a task of a group
  bool is_root_default_executor = false;
  bool agent_quotes_nothing = false;                    // see MasterAbilities::Defect
  RootPrograms given_variables = root_program::kAgent;  // those that get its variables
};

}  // namespace mpp
