#include "policy/rules/container.h"

#include <gmock/gmock.h>

#include "tests/unit/policy/notation.h"

namespace mpp::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::IsEmpty;

const std::string kToMesos = "containerizer: MESOS bridge_network: 'cni' ";
const std::string kToDocker = "containerizer: DOCKER bridge_network: 'cni' ";
const std::string kAllowed = "allowed_images: ['example/*', '*.corp.com/*', '*:stable'] ";
const std::string kAlice = "parameters {key: 'user' value: 'alice'}";
const std::string kPorts = "port_mappings {host_port: 31000 container_port: 80 protocol: 'tcp'} ";

std::string in_docker(const std::string& docker = "", const std::string& more = "",
                      const std::string& image = "example/app") {
  return "container {type: DOCKER docker {image: '" + image + "' " + docker + "} " + more + "} ";
}

std::string in_mesos(const std::string& image = "", const std::string& more = "",
                     const std::string& name = "example/app") {
  return "container {type: MESOS mesos {image {type: DOCKER docker {name: '" + name + "'} " + image + "}} " +
         more + "} ";
}

std::string volume_at(const std::string& rest, const std::string& path = "/v") {
  return "volumes {container_path: '" + path + "' mode: RW " + rest + "} ";
}

mesos::TaskInfo container_task(const std::string& text) {
  return proto<mesos::TaskInfo>(
      "name: 't' task_id {value: 't'} agent_id {value: 'a'} " + text +
      (text.find("command {") == std::string::npos ? " command {value: 'run'}" : ""));
}

mesos::FrameworkInfo framework_as(const std::string& user = "alice") {
  return proto<mesos::FrameworkInfo>("name: 'f' user: '" + user + "'");
}

TEST(Container, IsConvertedFaithfully) {
  const std::string named = "source {type: DOCKER_VOLUME docker_volume {driver: 'rex' name: 'db'}}";
  const struct {
    std::string rule, before, after;
  } cases[] = {
      {kToMesos, "", ""},
      {kToMesos, in_mesos("", "tty_info {}"), in_mesos("", "tty_info {}")},
      {kToDocker, in_docker("privileged: true"), in_docker("privileged: true")},
      {"image: 'example/app'", "", in_mesos()},
      {"image: 'example/app'", in_docker("", "", ""), in_docker()},
      {"image: 'other'", in_mesos(), in_mesos()},
      {kToDocker + "image: 'example/app'", "container {type: MESOS}", in_docker(kAlice)},

      {kToMesos, in_docker("force_pull_image: true", volume_at("host_path: '/srv'")),
       in_mesos("cached: false", volume_at("host_path: '/srv'"))},
      {kToMesos,
       in_docker("parameters {key: 'label' value: 'a=b=c'} parameters {key: 'label' value: 'bare'}"),
       in_mesos() + "labels {labels {key: 'a' value: 'b=c'} labels {key: 'bare'}}"},
      {kToMesos, in_docker("network: BRIDGE " + kPorts, "hostname: 'h'"),
       in_mesos("", "hostname: 'h' network_infos {name: 'cni' " + kPorts + "}")},
      {kToMesos, in_docker("network: USER " + kPorts, "network_infos {name: 'n' " + kPorts + "}"),
       in_mesos("", "network_infos {name: 'n' " + kPorts + "}")},
      {kToMesos, in_docker("volume_driver: 'rex'", volume_at("host_path: 'db'")),
       in_mesos("", volume_at(named))},
      {kToMesos, in_docker() + "command {shell: false}", in_mesos() + "command {shell: false}"},
      {kToMesos,
       in_docker("parameters {key: 'entrypoint' value: '/e'}") +
           "command {shell: false value: 'a' arguments: 'b'}",
       in_mesos() + "command {shell: false value: '/e' arguments: ['/e', 'a', 'b']}"},

      {kToDocker, in_mesos("cached: false"), in_docker("force_pull_image: true " + kAlice)},
      {kToDocker, in_mesos("", "network_infos {name: 'cni' ip_addresses {} " + kPorts + "}"),
       in_docker("network: BRIDGE " + kPorts + kAlice)},
      {kToDocker, in_mesos("", "network_infos {name: 'n' " + kPorts + "}"),
       in_docker("network: USER " + kPorts + kAlice, "network_infos {name: 'n'}")},
      {kToDocker,
       in_mesos("", volume_at("source {type: HOST_PATH host_path {path: '/srv'}}") + volume_at(named)),
       in_docker(kAlice, volume_at("host_path: '/srv'") + volume_at(named))},
      {kToDocker, in_mesos() + "command {shell: false value: '/e' arguments: ['e', 'a']}",
       in_docker("parameters {key: 'entrypoint' value: '/e'} " + kAlice) +
           "command {shell: false arguments: 'a'}"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.rule + " on " + c.before);
    mesos::TaskInfo task = container_task(c.before);
    const ContainerOutcome outcome = govern_task(proto<ContainerRule>(c.rule), framework_as(), task);
    EXPECT_EQ(outcome.refusal, "");
    EXPECT_EQ(task.ShortDebugString(), container_task(c.after).ShortDebugString());
    EXPECT_EQ(outcome.changed, c.before != c.after);
  }
}

TEST(Container, IsRefusedWithTheFieldThatHasNoEquivalent) {
  const std::string image_volume = volume_at("image {type: DOCKER docker {name: 'evil/x'}}");
  const auto driven = [](const std::string& fields) {
    return volume_at("source {type: DOCKER_VOLUME docker_volume {" + fields + "}}");
  };
  const struct {
    std::string rule, task, refusal;
  } cases[] = {
      {kToMesos, in_docker("privileged: true"), "privileged"},
      {kToMesos, in_docker("parameters {key: 'cap-add' value: 'ALL'}"), "'cap-add'"},
      {kToMesos, in_docker("parameters {key: 'entrypoint' value: '/e'}"), "'entrypoint'"},
      {kToMesos, in_docker("parameters {key: 'user' value: '0'}"), "a user's name"},
      {kToMesos, in_docker("parameters {key: 'user' value: 'a:wheel'}"), "a user's name"},
      {kToMesos, in_docker("parameters {key: 'label' value: 'mesos-policy-proxy/pool=x'}"),
       "belongs to the proxy"},
      {kToMesos, in_docker("network: NONE"), "NONE"},
      {"containerizer: MESOS", in_docker("network: BRIDGE"), "bridge_network"},
      {kToMesos, in_docker("network: BRIDGE", "network_infos {name: 'other'}"), "network_infos"},
      {kToMesos, in_docker("network: USER"), "names no network"},
      {kToMesos, in_docker("network: USER", "network_infos {name: 'none'}"), "'none'"},
      {kToMesos, in_docker("", "network_infos {name: 'n'}"), "HOST"},
      {kToMesos, in_docker(kPorts), "port_mappings"},
      {kToMesos, in_docker("", "hostname: 'h'"), "hostname"},
      {kToMesos, in_docker("volume_driver: 'rex'"), "volume_driver"},
      {kToMesos, in_docker("volume_driver: 'rex'", driven("name: 'a' driver: 'b'")), "another driver"},
      {kToMesos, in_docker("", driven("name: 'a'")), "names no driver"},
      {kToMesos, in_docker("", image_volume), "is an image"},
      {kToMesos, in_docker("", volume_at("source {type: SECRET}")), "source"},
      {kToMesos, in_docker("", "mesos {image {type: APPC}}"), "mesos.image"},
      {kToMesos, in_docker() + "command {shell: false value: 'x'}", "command.value"},
      {kToMesos, in_docker() + "command {shell: false arguments: 'x'}", "command.arguments"},

      {kToDocker, "", "names no image"},
      {kToDocker, "container {type: MESOS mesos {image {type: APPC}}}", "APPC"},
      {kToDocker, "container {type: MESOS mesos {image {type: DOCKER docker {name: 'a' config {}}}}}",
       "config"},
      {kToDocker, in_mesos("", "docker {image: 'a' privileged: true}"), "docker is set"},
      {kToDocker, in_mesos("", "tty_info {}"), "tty_info"},
      {kToDocker, in_mesos() + "check {}", "check"},
      {kToDocker, in_mesos("", "hostname: 'h'"), "hostname"},
      {kToDocker, in_mesos("", "network_infos {name: 'a'} network_infos {name: 'b'}"), "several"},
      {kToDocker, in_mesos("", "network_infos {name: 'host'}"), "'host'"},
      {kToDocker, in_mesos("", "network_infos {name: 'a' ip_addresses {ip_address: '10.0.0.1'}}"),
       "ip_addresses"},
      {kToDocker, in_mesos("", image_volume), "is an image"},
      {kToDocker, in_mesos("", volume_at("source {type: SANDBOX_PATH}")), "SANDBOX_PATH"},
      {kToDocker,
       in_mesos(
           "",
           volume_at(
               "source {type: HOST_PATH host_path {path: '/a' mount_propagation {mode: BIDIRECTIONAL}}}")),
       "mount_propagation"},
      {kToDocker, in_mesos("", volume_at("host_path: 'a'", "b")), "relative"},
      {kToDocker, in_mesos("", volume_at("host_path: '/a:/b'")), "colon"},
      {kToDocker, in_mesos("", driven("name: '/etc'")), "for a path"},
      {kToDocker, in_mesos("", driven("name: 'a' driver_options {parameter {key: 'k' value: 'v'}}")),
       "driver_options"},
      {kToDocker, in_mesos("", driven("name: 'a' driver: 'x'") + driven("name: 'b' driver: 'y'")),
       "second volume driver"},
      {kToDocker, in_mesos() + "command {environment {variables {name: 'KEY' type: SECRET}}}", "'KEY'"},
      {kToDocker, in_mesos() + "command {shell: false arguments: 'x'}", "command.arguments"},

      {kAllowed, "", "names no image"},
      {kAllowed, in_docker("", "", ""), "names no image"},
      {kAllowed, in_mesos("", "", ""), "names no image"},
      {kAllowed, "container {type: MESOS docker {image: 'example/app'}}", "names no image"},
      {kAllowed, in_docker("", "", "evil/x"), "'evil/x'"},
      {kAllowed, in_docker("", "", "evil.org/a.corp.com/x"), "not among"},
      {kAllowed, in_docker("", "", "example/../evil"), "not a valid image name"},
      {kAllowed, in_docker("", "", "--label=a:stable"), "not a valid image name"},
      {kAllowed, in_docker("", "mesos {image {type: DOCKER docker {name: 'evil/x'}}}"), "'evil/x'"},
      {kAllowed, in_mesos("", "docker {image: 'evil/x'}"), "'evil/x'"},
      {kAllowed, "container {type: MESOS mesos {image {type: APPC docker {name: 'example/app'}}}}", "APPC"},
      {kAllowed, in_mesos("", image_volume), "volume '/v': image 'evil/x'"},
      {kAllowed, in_docker("parameters {key: 'mount' value: 'src=evil,\"Type=Image\",dst=/x'}"), "'mount'"},
      {kAllowed, in_docker("parameters {key: 'mount=type' value: 'image,src=evil,dst=/x'}"), "'mount=type'"},
  };
  for (const auto& c : cases) {
    mesos::TaskInfo task = container_task(c.task);
    EXPECT_THAT(govern_task(proto<ContainerRule>(c.rule), framework_as(), task).refusal, HasSubstr(c.refusal))
        << c.rule << " on " << c.task;
  }
}

TEST(Container, AllowedImagesPassUntouched) {
  for (const char* name : {"example/a/b:1", "eu.corp.com/app@sha256:0a", "any/where:stable"}) {
    mesos::TaskInfo task =
        container_task(in_docker("parameters {key: 'mount' value: 'type=tmpfs,dst=/x'}", "", name));
    const ContainerOutcome outcome = govern_task(proto<ContainerRule>(kAllowed), framework_as(), task);
    EXPECT_EQ(outcome.refusal, "") << name;
    EXPECT_FALSE(outcome.changed);
  }
}

TEST(Container, NeverBecomesRootByConversionAlone) {
  const struct {
    const char *framework, *rule, *command, *parameter, *result;
  } cases[] = {
      {"root", "", "", "", "refused"},          {"alice", "", "", "", ""},
      {"root", "nobody", "", "", "nobody"},     {"root", "root", "", "", "root"},
      {"root", "nobody", "root", "", "nobody"}, {"root", "nobody", "bob", "", "bob"},
      {"root", "nobody", "bob", "www", "www"},
  };
  for (const auto& c : cases) {
    auto rule = proto<ContainerRule>(kToMesos);
    if (*c.rule) rule.set_user(c.rule);
    auto task = container_task(
        in_docker(*c.parameter ? std::string("parameters {key: 'user' value: '") + c.parameter + "'}" : ""));
    if (*c.command) task.mutable_command()->set_user(c.command);
    const bool refused = !govern_task(rule, framework_as(c.framework), task).refusal.empty();
    EXPECT_EQ(refused ? "refused" : task.command().user(), c.result) << &c - cases;
  }
}

TEST(Container, WhatTheProxyCannotReadIsNotConverted) {
  auto task = container_task(in_docker("network: BRIDGE " + kPorts));
  task.mutable_container()->mutable_docker()->mutable_port_mappings(0)->mutable_unknown_fields()->AddVarint(
      99, 1);
  EXPECT_THAT(govern_task(proto<ContainerRule>(kToMesos), framework_as(), task).refusal,
              HasSubstr("container.docker.port_mappings has a field"));

  task = container_task(in_mesos());
  task.mutable_container()->mutable_linux_info()->mutable_unknown_fields()->AddVarint(3, 1);
  EXPECT_THAT(govern_task(proto<ContainerRule>(kToDocker), framework_as(), task).refusal,
              HasSubstr("linux_info"));
}

TEST(Container, ExecutorsAndTaskGroupsAreGovernedToo) {
  const auto rule = proto<ContainerRule>(kToMesos + kAllowed + "image: 'example/app'");
  const auto executor_with = [](const std::string& text) {
    return proto<mesos::ExecutorInfo>("executor_id {value: 'e'} " + text);
  };

  auto custom =
      executor_with("command {value: 'run'} " + in_docker("parameters {key: 'label' value: 'a=b'}"));
  EXPECT_TRUE(govern_executor(rule, framework_as(), custom).changed);
  EXPECT_EQ(custom.ShortDebugString(),
            executor_with("command {value: 'run'} labels {labels {key: 'a' value: 'b'}}" + in_mesos())
                .ShortDebugString());

  auto pod = executor_with("type: DEFAULT");
  EXPECT_THAT(govern_group_executor(rule, framework_as(), pod).refusal, IsEmpty());
  EXPECT_FALSE(pod.has_container());
  pod = executor_with("type: DEFAULT container {type: MESOS " +
                      volume_at("image {type: DOCKER docker {name: 'evil'}}") + "}");
  EXPECT_THAT(govern_group_executor(rule, framework_as(), pod).refusal, HasSubstr("'evil'"));

  auto handed_over = container_task("executor {executor_id {value: 'e'}} " + in_docker("", "", "evil"));
  handed_over.clear_command();
  EXPECT_THAT(govern_task(rule, framework_as(), handed_over).refusal, HasSubstr("'evil'"));

  auto member = container_task("");
  EXPECT_TRUE(govern_group_task(rule, framework_as(), member).changed);
  EXPECT_EQ(member.container().mesos().image().docker().name(), "example/app");
  EXPECT_THAT(govern_group_task(proto<ContainerRule>(kToDocker), framework_as(), member).refusal,
              HasSubstr("task group"));
  EXPECT_THAT(govern_group_executor(proto<ContainerRule>(kToDocker), framework_as(), custom).refusal,
              HasSubstr("task group"));
}

}  // namespace
}  // namespace mpp::testing
