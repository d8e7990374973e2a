#include <gmock/gmock.h>

#include "config/times.h"
#include "tests/unit/policy/policies.h"

namespace mpp::config {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::policy_of;

Time at_utc(const std::string& text) {
  return std::get<Time>(parse_moment(text, absl::TimeZone(), DayEdge::kEnd));
}

Schedule schedule_of(const std::string& keys, const std::string& zone = "UTC") {
  return policy_of("timezone: " + zone + "\nguards: [{name: g, " + keys + "}]")->guards.at(0).schedule;
}

TEST(Guards, AnAliasedListIsSplicedAndTopLevelExtensionsAreIgnored) {
  const auto policy = policy_of(
      "x-paths: &paths [/data/*, '/etc/ssl/:ro']\n"
      "x-anything: {at: all}\n"
      "guards: [{name: g, container: {allowed_host_paths: [/srv, *paths]}}]");
  const auto& paths = policy->guards.at(0).container.value().allowed_host_paths();
  EXPECT_THAT(paths.writable(), ElementsAre("/srv", "/data/*"));
  EXPECT_THAT(paths.readable(), ElementsAre("/etc/ssl"));
}

TEST(Guards, WhatCannotBeReadIsALocatedError) {
  const std::pair<const char*, const char*> cases[] = {
      {"during: Mon-Fry", "not a window"},
      {"during: 8-18", "not a window"},
      {"during: Mon 08:00-25:00", "00:00 to 24:00"},
      {"during: 08:00-08:00", "ends when it starts"},
      {"during: []", "at least one"},
      {"until: 2027-02-30", "not a date"},
      {"until: 31.01.2027", "not a date"},
      {"until: 2027-01-31T06:00Z", "'timezone'"},
      {"except: [{}]", "for everybody"},
      {"role: web", "unknown key 'role'"},
      {"offers: {whole_agent: true}", "unknown key 'whole_agent'"},
      {"offers: {hold_at_most: 30}", "not a duration"},
      {"offers: {min_refuse: 0}", "more than 0"},
      {"limits: {total: {}}", "needs amounts"},
      {"tasks: {max: {mem: 4GB}}", "no unit"},
      {"tasks: {max: {cpu: 4}}", "'cpus'"},
      {"tasks: {set_env: {'A=B': c}}", "cannot hold '='"},
      {"tasks: {set_labels: {by: '{principle}'}}", "{principal}"},
      {"tasks: {set_labels: {mesos-policy-proxy/pool: x}}", "belong to the proxy"},
      {"container: {image: a}", "unknown key 'image'"},
      {"container: {forbid: [priviledged]}", "'privileged'"},
      {"container: {user: nobody}", "needs 'forbid: [root]'"},
      {"container: {forbid: root, user: '0'}", "cannot be root"},
      {"container: {forbid: root, user: '1000:1000'}", "a user's name"},
      {"container: {allowed_host_paths: data}", "starts with '/'"},
      {"container: {allowed_host_paths: '/a:/b'}", "only ':ro'"},
      {"container: {allowed_host_paths: /a/../b}", "without '..'"},
      {"container: {allowed_host_paths: '/disk[0-9]'}", "only * and ?"},
      {"container: {allowed_parameters: --pid}", "no dashes"},
      {"container: {mirrors: {hub: r.example}}", "not a registry"},
      {"container: {mirrors: {docker.io: 'https://r.example'}}", "a mirror is a registry"},
      {"container: {mirrors: {docker.io: a.example, index.docker.io: b.example}}", "has a mirror already"},
  };
  for (const auto& [keys, words] : cases) {
    const auto loaded = parse_policy(std::string("version: 1\nguards:\n  - name: g\n    ") + keys, "f");
    EXPECT_EQ(loaded.problems.size(), 1U) << keys << ": " << loaded.error();
    EXPECT_THAT(loaded.error(), ::testing::AllOf(::testing::StartsWith("f:4:"), HasSubstr(words)));
  }
  for (const std::string zone : {"Europe/Berlim", "localtime", "/etc/localtime", "UTC+1"}) {
    EXPECT_THAT(parse_policy("version: 1\ntimezone: " + zone, "f").error(),
                HasSubstr("f:2:11: '" + zone + "' is not a time zone"));
  }
  EXPECT_THAT(parse_policy("{version: 1, rules: {name: a}, guards: {name: a}}", "f").error(),
              HasSubstr("already taken"));
}

// 2027-01-04 is a Monday.
TEST(Schedule, AWindowHasItsStartAndNotItsEnd) {
  const struct {
    const char *during, *time;
    bool holds;
    const char* next_edge;
  } cases[] = {
      {"Mon-Fri 08:00-18:00", "2027-01-04T07:59:59", false, "2027-01-04T08:00"},
      {"Mon-Fri 08:00-18:00", "2027-01-04T08:00", true, "2027-01-04T18:00"},
      {"Mon-Fri 08:00-18:00", "2027-01-08T18:00", false, "2027-01-11T08:00"},
      {"'Sat, sunday'", "2027-01-09T12:00", true, "2027-01-11T00:00"},
      {"Fri-Mon", "2027-01-04T12:00", true, "2027-01-05T00:00"},
      {"Sun 22:00-06:00", "2027-01-04T05:59", true, "2027-01-04T06:00"},
      {"Mon 22:00-06:00", "2027-01-04T05:59", false, "2027-01-04T22:00"},
      {"[22:00-24:00, Tue]", "2027-01-04T23:00", true, "2027-01-06T00:00"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(std::string(c.during) + " at " + c.time);
    const Schedule schedule = schedule_of(std::string("during: ") + c.during);
    EXPECT_EQ(schedule.includes(at_utc(c.time)), c.holds);
    EXPECT_EQ(schedule.next_edge(at_utc(c.time) + std::chrono::milliseconds(1)), at_utc(c.next_edge));
  }
}

TEST(Schedule, ADateCountsToTheEndOfItsDayInThePolicysZone) {
  const Schedule schedule = schedule_of("until: 2027-01-31", "Europe/Berlin");
  const Time end = at_utc("2027-01-31T23:00");
  EXPECT_TRUE(schedule.includes(end - std::chrono::seconds(1)));
  EXPECT_FALSE(schedule.includes(end));
  EXPECT_EQ(schedule.next_edge(Time()), end);
  EXPECT_EQ(schedule.next_edge(end), Time::max());
  EXPECT_TRUE(schedule_of("until: 9999-12-31").includes(end));
  EXPECT_FALSE(schedule_of("mode: audit").temporary());
}

// Berlin skips 02:00 to 03:00 on the last Sunday of March, and repeats it on the last of October.
TEST(Schedule, NoEdgeIsMissedWhenTheClocksChange) {
  const Schedule schedule = schedule_of("during: [02:30-04:00, Mon]", "Europe/Berlin");
  EXPECT_TRUE(schedule.includes(at_utc("2027-03-28T01:00")));
  for (const char* day : {"2027-03-26", "2027-10-29", "2050-10-28"}) {
    Time edge = at_utc(day);
    bool held = false;
    for (Time time = edge; time < at_utc(day) + std::chrono::hours(72); time += std::chrono::minutes(10)) {
      if (time >= edge) {
        held = schedule.includes(time);
        edge = schedule.next_edge(time);
      }
      ASSERT_EQ(schedule.includes(time), held) << day;
    }
  }
}

}  // namespace
}  // namespace mpp::config
