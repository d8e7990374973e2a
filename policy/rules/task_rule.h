#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "policy/mesos/amounts.h"
#include "policy/rules/match.h"
#include "policy/time.h"

namespace mpp {

// Names and values, in the file's order. A value may hold {principal}, {user} and {role}.
using Settings = std::vector<std::pair<std::string, std::string>>;

// The `tasks` section of a rule or a guard.
struct TaskRule {
  Amounts max;
  std::vector<std::pair<std::string, Patterns>> require_labels;
  Settings set_labels;
  Settings set_env;
  std::optional<Duration> max_run_time;
};

}  // namespace mpp
