#include <gmock/gmock.h>

#include "policy/mesos/executor_digest.h"
#include "tests/unit/policy/engine/launches/launch_rig.h"

namespace mpp::testing {
namespace {

using ::testing::HasSubstr;

const std::string kNobody = guard_with("forbid: [root], user: nobody");

void expect_changed(LaunchRig& rig, const std::string& before, const std::string& after) {
  EXPECT_EQ(rig.launch(before), "") << before;
  EXPECT_EQ(rig.task_text(), task_of(after).ShortDebugString());
  EXPECT_EQ(rig.changed.by.empty(), before == after) << before;
}

TEST(Changes, ImagesComeFromTheirRegistrysMirror) {
  LaunchRig rig(guard_with("mirrors: {docker.io: r.example/hub/, 'Quay.io': 'r.example:5000'}"));
  const std::pair<const char*, const char*> names[] = {
      {"nginx", "r.example/hub/library/nginx"},
      {"nginx:1.2", "r.example/hub/library/nginx:1.2"},
      {"team/app@sha256:0a", "r.example/hub/team/app@sha256:0a"},
      {"docker.io/nginx", "r.example/hub/library/nginx"},
      {"index.docker.io/library/nginx", "r.example/hub/library/nginx"},
      {"QUAY.IO/app", "r.example:5000/app"},
      {"localhost/app", "localhost/app"},
      {"docker.io.example/app", "docker.io.example/app"},
  };
  for (const auto& [before, after] : names) {
    expect_changed(rig, in_docker("", "", before), in_docker("", "", after));
    const auto mounted = [](const std::string& name) {
      return in_mesos("", volume_at("image {type: DOCKER docker {name: '" + name + "'}}"), name);
    };
    expect_changed(rig, mounted(before), mounted(after));
  }
}

TEST(Changes, AMirrorOnItsOwnRegistryIsAddedOnce) {
  LaunchRig rig(rule_with("mirrors: {docker.io: r.example/cache}") +
                guard_with("mirrors: {r.example: r.example/cache}"));
  const auto image = [](const std::string& name) { return in_docker("", "", name); };
  expect_changed(rig, image("r.example/app"), image("r.example/cache/app"));
  expect_changed(rig, image("r.example/cache/app"), image("r.example/cache/app"));
  expect_changed(rig, image("r.example/caches/app"), image("r.example/cache/caches/app"));
  expect_changed(rig, image("team/app"), image("r.example/cache/team/app"));
}

TEST(Changes, TheFetcherOfADockerContainerIsNotRoot) {
  LaunchRig rig(kNobody, "root");
  const std::string app = docker_with("user", "1000");
  const std::string uri = "uris {value: 'http://h/a.tar'} ";
  for (const char* user : {"", "user: 'root'"}) {
    expect_changed(rig, app + command_with(uri + user), app + command_with(uri + "user: 'nobody'"));
    expect_changed(rig, with_executor(app + command_with(uri + user)),
                   with_executor(app + command_with(uri + "user: 'nobody'")));
    expect_changed(rig, app + command_with(user), app + command_with(user));
  }
  expect_changed(rig, app + command_with(uri + "user: 'bob'"), app + command_with(uri + "user: 'bob'"));
  for (const char* keys : {"forbid: [root]", "forbid: [privileged]"})
    expect_judged(guard_with(keys), {{app + command_with(uri), "unpack its URIs as root"}}, "root");
}

TEST(Changes, RootInAGroupBecomesItsExecutorsUser) {
  LaunchRig rig(kNobody, "alice");
  EXPECT_EQ(rig.launch_group("type: DEFAULT", {command_with("user: 'root'")}), "");
  EXPECT_EQ(rig.tasks[0].command().user(), "alice");
}

TEST(Changes, ACheckInAGroupNamesTheTasksUserWhereTheAgentWouldTakeRoot) {
  for (const auto& [release, user] : {std::pair("1.4.3", "bob"), {"1.6.2", ""}, {"1.7.0", "bob"}}) {
    LaunchRig rig(guard_with("forbid: [root]"), "root");
    rig.agent_release = MasterAbilities(release);
    EXPECT_EQ(
        rig.launch_group("type: DEFAULT", {in_mesos() + command_with("user: 'bob'") + health_check_with()}),
        "");
    EXPECT_EQ(rig.tasks[0].health_check().command().user(), user) << release;
  }
}

TEST(Changes, AnExecutorOfAnEarlierRevisionIsMadeAsItWasThen) {
  const auto record = proto<ExecutorRecord>(
      "framework_id: 'f' agent_id: 'a' executor_id: 'e' "
      "conversion_revision: 1 settings {user: 'nobody' mirrors {key: 'r.example' value: 'r.example/cache'}}");
  const auto executor = [](const std::string& image) {
    return executor_of(in_docker(parameter("user", "1000"), "", image) + fetching("http://h/a.tar"));
  };
  mesos::ExecutorInfo again = executor("r.example/cache/app");
  EXPECT_TRUE(
      repeat_changes(record, proto<mesos::FrameworkInfo>("name: 'f' user: 'root'"), again, false).passes());
  EXPECT_EQ(again.ShortDebugString(), executor("r.example/cache/cache/app").ShortDebugString());
}

TEST(Changes, ADigestThatWasStoredWithoutRlimitsStillMatches) {
  const auto executor = [](const std::string& limits) {
    return executor_of(no_image("rlimit_info {" + limits + "}"));
  };
  const mesos::ExecutorInfo files = executor("rlimits {type: RLMT_NOFILE hard: 9 soft: 9}");
  // The SHA-256 of these bytes, which are the executor with an empty `rlimit_info`.
  ASSERT_EQ(executor("").SerializePartialAsString(),
            std::string("\x0a\x03\x0a\x01\x65\x5a\x04\x08\x02\x4a\x00", 11));
  EXPECT_TRUE(
      has_digest(files, std::string("\x73\xec\xe6\xe7\xde\x20\x56\x72\x04\xbe\xec\x6c\xb0\x9a\xe9\x12"
                                    "\x8c\x9f\xd5\xa2\x67\x3e\xeb\x2b\xc0\x1e\x34\x4f\x6d\x0f\xeb\x68",
                                    32)));
  EXPECT_TRUE(has_digest(files, executor_digest(files)));
  EXPECT_FALSE(has_digest(executor("rlimits {type: RLMT_RTPRIO}"), executor_digest(files)));
}

TEST(Changes, TheLastEntryToSetSomethingWins) {
  const auto entry = [](const std::string& n) {
    return "{name: " + n + ", container: {forbid: [root], user: " + n + ", mirrors: {docker.io: " + n +
           ".example}}, tasks: {set_env: {A: " + n + "}, set_labels: {by: " + n + "}}}";
  };
  LaunchRig rig("rules: [" + entry("r") + "]\nguards: [" + entry("g") + ", " + entry("h") + "]", "root");
  expect_changed(rig, in_mesos(),
                 in_mesos("", "", "h.example/example/app") + "labels {labels {key: 'by' value: 'h'}}" +
                     command_with("user: 'h' environment {" + variable("A", "h") + "}"));
}

TEST(Changes, RootBecomesTheEntrysUser) {
  LaunchRig rig(kNobody, "root");
  const auto as = [](const std::string& user) { return command_with("user: '" + user + "'"); };
  const auto docker_as = [](const std::string& user) { return in_docker(parameter("user", user)); };
  expect_changed(rig, "", as("nobody"));
  expect_changed(rig, as("root"), as("nobody"));
  expect_changed(rig, as("bob"), as("bob"));
  expect_changed(rig, in_docker(), docker_as("nobody") + as("nobody"));
  expect_changed(rig, docker_as("") + as("bob"), docker_as("bob") + as("bob"));
  expect_changed(rig, docker_as("app"), docker_as("app"));
  expect_changed(rig, with_executor(command_with("")), with_executor(as("nobody")));
  EXPECT_THAT(rig.launch(docker_as("0")), HasSubstr("'0'"));

  EXPECT_EQ(rig.launch_group("type: DEFAULT", {in_mesos() + health_check_with("user: 'root'")}), "");
  EXPECT_EQ(rig.group_executor.ShortDebugString(), executor_of("type: DEFAULT").ShortDebugString());
  EXPECT_EQ(rig.task_text(), task_of(in_mesos() + as("nobody") + health_check_with()).ShortDebugString());

  LaunchRig to_docker(rule_with("containerizer: docker") + kNobody, "root");
  expect_changed(to_docker, in_mesos(), docker_as("nobody") + as("nobody"));
  LaunchRig by_rule(rule_with("containerizer: docker, forbid: [root], user: nobody"), "root");
  expect_changed(by_rule, in_mesos(), docker_as("nobody") + as("nobody"));
  LaunchRig to_mesos(rule_with("containerizer: mesos") + kNobody, "root");
  expect_changed(to_mesos, in_docker(), in_mesos() + as("nobody"));
  EXPECT_THAT(to_mesos.launch(docker_as("root")), HasSubstr("g: forbid: root"));
}

TEST(Changes, AnExceptionByTaskLiftsTheUserButNotTheSettings) {
  LaunchRig rig(
      "guards: [{name: g, container: {forbid: [root], user: nobody}, tasks: {set_env: {A: v}}, except: "
      "{task: t}}]",
      "root");
  expect_changed(rig, "", command_with("environment {" + variable("A") + "}"));
}

TEST(Changes, VariablesAndLabelsReplaceTheFrameworksOwn) {
  LaunchRig rig(
      "guards: [{name: g, tasks: {set_env: {WHO: '{user}/{principal}/{role}/{x}'}, set_labels: {by: "
      "'{user}'}}}]",
      "{role}");
  const std::string set = "environment {" + variable("WHO", "{role}//web/{x}") + "}";
  const std::string label = "labels {labels {key: 'by' value: '{role}'}}";
  const std::string own = "environment {" + variable("WHO") + variable("WHO=x") + "}";
  expect_changed(
      rig,
      in_docker(parameter("env", "WHO=me") + parameter("env=WHO", "me") + parameter("env", "WHOM=1")) +
          command_with(own) + health_check_with(own) +
          "labels {labels {key: 'by' value: 'a'} labels {key: 'by'}}",
      in_docker(parameter("env", "WHOM=1")) + command_with(set) + health_check_with(set) + label);
  expect_changed(rig, command_with(set) + label, command_with(set) + label);
  expect_changed(rig, with_executor(command_with("")), with_executor(command_with(set)) + label);
  rig.executor_runs = true;
  expect_changed(rig, with_executor(command_with("")), with_executor(command_with("")) + label);
}

TEST(Changes, AnExecutorIsMadeAgainFromItsRecordAlone) {
  LaunchRig rig(
      rule_with("containerizer: docker, image: base") +
          "guards: [{name: g, container: {forbid: [root], user: nobody, mirrors: {docker.io: r.example}}, "
          "tasks: {set_env: {ROLE: '{role}'}}}]",
      "root");
  ASSERT_EQ(rig.launch(with_executor(command_with(""))), "");
  const std::string first = rig.tasks[0].executor().ShortDebugString();
  EXPECT_THAT(first, ::testing::AllOf(HasSubstr("r.example/library/base"), HasSubstr("nobody"),
                                      HasSubstr("web"), HasSubstr("workdir")));

  ExecutorRecord stored;
  ASSERT_TRUE(stored.ParsePartialFromString(rig.record.SerializePartialAsString()));
  mesos::ExecutorInfo again = executor_of(command_with(""));
  EXPECT_TRUE(repeat_changes(stored, rig.framework, again, false).passes());
  EXPECT_EQ(again.ShortDebugString(), first);
}

}  // namespace
}  // namespace mpp::testing
