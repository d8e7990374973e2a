#include "tests/unit/policy/simulation/rule_keys.h"

#include "tests/unit/policy/simulation/master.h"

namespace mpp::simulation {

RuleKeys RuleKeys::any(Timeline& timeline, bool operator_api) {
  RuleKeys keys{.role = timeline.pick({"", "one", "one", "two", "two", "dev", Master::kForbiddenRole}),
                .rack = timeline.pick({"", "", "r0", "r1"}),
                .hold_seconds = timeline.pick({0, 0, 0, 0, 3}),
                .min_refuse_seconds = timeline.pick({0, 0, 0, 0, 4}),
                .calls_per_second = timeline.pick({0, 0, 0, 0, 20})};
  if (!operator_api) return keys;
  keys.total_cpus = timeline.pick({0, 2, 4, 4, 6});
  keys.cpus_per_framework = timeline.pick({0, 0, 0, 3});
  keys.cpus_per_principal = timeline.pick({0, 0, 0, 0, 3});
  keys.total_tasks = timeline.pick({0, 0, 0, 0, 3});
  keys.seats = timeline.pick({0, 0, 0, 2});
  keys.max_run_seconds = timeline.pick({0, 0, 0, 0, 6});
  keys.reclaim = keys.total_cpus > 0 && keys.total_tasks == 0 && timeline.one_in(4);
  keys.whole_agent = timeline.one_in(8);
  return keys;
}

std::string RuleKeys::policy() const {
  const auto key = [](int value, const std::string& before, const std::string& after) {
    return value > 0 ? before + std::to_string(value) + after : "";
  };
  const auto section = [](const std::string& name, const std::string& keys) {
    return keys.empty() ? "" : name + ": {" + keys + "}, ";
  };
  const std::string limits =
      section("total", key(total_cpus, "cpus: ", ", ") + key(total_tasks, "tasks: ", "")) +
      key(cpus_per_framework, "per_framework: {cpus: ", "}, ") +
      key(cpus_per_principal, "per_principal: {cpus: ", "}, ") +
      (reclaim ? "reclaim: {among: principal, after: 5s}" : "");
  const std::string offers = key(hold_seconds, "hold_at_most: ", "s, ") +
                             key(min_refuse_seconds, "min_refuse: ", "s, ") +
                             (whole_agent ? "whole_agent: true" : "");
  return key(seats, "pools: {seats: {amount: ", "}}\n") + "rules: [{name: team, match: {name: 'in*'}, " +
         (role.empty() ? "" : "role: " + role + ", ") +
         (rack.empty() ? "" : "constraints: [rack == " + rack + "], ") + section("limits", limits) +
         section("offers", offers) + (seats > 0 ? "pools: {seats: {per_task: 1}}, " : "") +
         key(calls_per_second, "calls_per_second: ", ", ") +
         key(max_run_seconds, "tasks: {max_run_time: ", "s}") + "}]";
}

}  // namespace mpp::simulation
