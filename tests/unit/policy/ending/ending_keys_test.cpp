#include <gmock/gmock.h>

#include "policy/analysis/survey.h"
#include "policy/analysis/warnings.h"
#include "tests/unit/policy/analysis/warnings.h"
#include "tests/unit/policy/ending/ending_rig.h"

namespace mpp::testing {
namespace {

TEST(EndingKeys, WhatCannotBeReadIsALocatedError) {
  const std::pair<const char*, const char*> cases[] = {
      {"rules: [{name: r, tasks: {max_run_time: 12}}]", "not a duration"},
      {"rules: [{name: r, tasks: {max_run_time: 0}}]", "more than 0"},
      {"rules: [{name: r, tasks: {max_run_time: }}]", "max_run_time"},
      {"rules: [{name: r, tasks: {max_runtime: 1h}}]", "'max_run_time'"},
      {"rules: [{name: r, limits: {reclaim: {among: principal, after: 1m}}}]", "'total'"},
      {"rules: [{name: r, limits: {total: {cpus: 1}, reclaim: {among: team, after: 1m}}}]", "principal"},
      {"rules: [{name: r, limits: {total: {cpus: 1}, reclaim: {among: user}}}]", "'after'"},
      {"rules: [{name: r, limits: {total: {cpus: 1}, reclaim: true}}]", "reclaim"},
      {"guards: [{name: g, from: soon}]", "not a date"},
      {"guards: [{name: g, until: 2027-01-01, from: 2027-01-02}]", "later than 'from'"},
      {"reservations: [{name: r, role: a, each: agent, evict_after: never}]", "not a duration"},
      {"reservations: [{name: r, role: a, each: agent, until: 2027-13-01}]", "not a date"},
  };
  for (const auto& [text, words] : cases) {
    const auto loaded = config::parse_policy(std::string("version: 1\n") + text, "f");
    EXPECT_EQ(loaded.problems.size(), 1U) << text << ": " << loaded.error();
    EXPECT_THAT(loaded.error(), ::testing::AllOf(::testing::StartsWith("f:2:"), ::testing::HasSubstr(words)));
  }
}

TEST(EndingKeys, ADateCountsFromItsStartToItsEndInThePolicysZone) {
  using namespace std::chrono;
  const auto policy = policy_of(
      "reservations: [{name: r, role: a, each: agent, from: 2027-02-01, until: 2027-02-01}]\n"
      "timezone: Europe/Berlin");
  const Time midnight = sys_days(2027y / February / 1) - 1h;
  EXPECT_EQ(policy->reservations[0].schedule.from(), midnight);
  EXPECT_EQ(policy->reservations[0].schedule.until(), midnight + 24h);
}

TEST(EndingKeys, CheckWarnsOfReclaimAmongWhatAFrameworkCanInvent) {
  const struct {
    const char *keys, *among;
    bool warns;
  } cases[] = {
      {"", "principal", false},
      {"", "framework", true},
      {"", "user", true},
      {"match: {user: [ann, bo]},", "user", false},
      {"", "role", true},
      {"match: {role: 'team-*'},", "role", true},
      {"match: {role: [web, batch]},", "role", false},
      {"role: 'people/{principal}',", "role", false},
      {"role: 'people/{user}',", "role", true},
  };
  for (const auto& one : cases) {
    const std::string text = std::string("rules: [{name: r, ") + one.keys +
                             " limits: {total: {cpus: 1}, reclaim: {after: 1m, among: " + one.among + "}}}]";
    const auto is_of_reclaim = [](const Warning& warning) {
      return warning.text.find("invent") != std::string::npos;
    };
    EXPECT_EQ(std::ranges::count_if(lint(*policy_of(text), Time()), is_of_reclaim), one.warns ? 1 : 0)
        << text;
  }
}

TEST(EndingKeys, CheckWarnsOfReclaimUnderATotalAsLargeAsTheCluster) {
  EndingRig rig("rules: [{name: r, limits: {total: {cpus: 8}, reclaim: {among: principal, after: 1m}}}]");
  for (const auto& [agent, warning] :
       {std::pair{"a", "set that below the 8 that the agents have"}, {"b", ""}}) {
    rig.add_agent(agent, "cpus:8");
    Survey survey(rig.policy, rig.state, rig.now);
    survey_limits(survey);
    expect_warning(survey.warnings, warning);
  }
}

TEST(EndingKeys, CheckWarnsOfReclaimOverTasksWithVolumes) {
  EndingRig rig("rules: [{name: r, limits: {total: {cpus: 8}, reclaim: {among: principal, after: 1m}}}]");
  rig.add_agent("a", "cpus:8");
  rig.add_framework("f");
  rig.run("f", "web");
  Survey before(rig.policy, rig.state, rig.now);
  survey_ended_tasks(before);
  expect_warning(before.warnings, "");
  rig.run("f", "db", "a", "cpus:1 disk(r+)[v]:1");
  Survey after(rig.policy, rig.state, rig.now);
  survey_ended_tasks(after);
  expect_warning(after.warnings, "persistent volumes");
  EXPECT_TRUE(before.out.ended_tasks().empty() && after.out.ended_tasks().empty());
}

}  // namespace
}  // namespace mpp::testing
