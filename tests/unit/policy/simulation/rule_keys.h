#pragma once

#include <string>

#include "tests/unit/policy/simulation/timeline.h"

namespace mpp::simulation {

// The one rule of a simulated policy, in a form that the checks can read without the proxy's code. It governs
// the frameworks whose names start with "in". Zero stands for a key that is left out.
struct RuleKeys {
  std::string role = {};
  std::string rack = {};
  int total_cpus = 0;
  int cpus_per_framework = 0;
  int cpus_per_principal = 0;
  int total_tasks = 0;
  int seats = 0;  // a pool, of which each task takes one
  int max_run_seconds = 0;
  int hold_seconds = 0;
  int min_refuse_seconds = 0;
  int calls_per_second = 0;
  bool reclaim = false;
  bool whole_agent = false;

  [[nodiscard]] static RuleKeys any(Timeline& timeline, bool operator_api);
  [[nodiscard]] static bool governs(const std::string& framework_name) {
    return framework_name.starts_with("in");
  }
  [[nodiscard]] std::string policy() const;
};

}  // namespace mpp::simulation
