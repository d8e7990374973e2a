#include <gmock/gmock.h>

#include "tests/unit/policy/engine/launches/launch_rig.h"

namespace mpp::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string driver_volume(const std::string& name, const std::string& options = "") {
  return volume_at("source {type: DOCKER_VOLUME docker_volume {name: '" + name + "' driver_options {" +
                   options + "}}}");
}
std::string option(const std::string& key, const std::string& value) {
  return "parameter {key: '" + key + "' value: '" + value + "'} ";
}

TEST(Checks, PrivilegeIsRefusedInEverySpelling) {
  expect_judged(
      guard_with("forbid: [privileged], allowed_parameters: ['cpu-rt-*']"),
      {
          {"", ""},
          {in_docker(parameter("label", "a=b") + parameter("user", "0") + parameter("cap-drop", "ALL") +
                     parameter("net", "host")),
           ""},
          {docker_with("cpu-rt-period", "1"), ""},
          {docker_with("privileged", "false"), ""},
          {in_docker("privileged: true"), "docker.privileged"},
          {docker_with("privileged", "1"), "'privileged=1'"},
          {in_docker(parameter("privileged", "false") + parameter("privileged", "T")), "'privileged=T'"},
          {docker_with("cap-add", "SYS_ADMIN"), "'cap-add=SYS_ADMIN'"},
          {docker_with("security-opt=seccomp", "unconfined"), "'security-opt=seccomp=unconfined'"},
          {docker_with("not-invented-yet", "x"), "'not-invented-yet'"},
          {docker_with("network", "container:db"), "another namespace"},
          {docker_with("network", "alias=a,NAME=container:db"), "another namespace"},
          {in_docker("network: USER", "network_infos {name: 'container:db'}"), "another namespace"},
          {in_mesos("", "docker {image: 'a' privileged: true}"), "docker.privileged"},
          {linux_with("effective_capabilities {capabilities: SYS_ADMIN}"), "SYS_ADMIN"},
          {linux_with("capability_info {capabilities: NET_RAW}"), "NET_RAW"},
          {linux_with("bounding_capabilities {capabilities: NET_RAW}"), ""},
          {linux_with("effective_capabilities {} ipc_mode: PRIVATE shm_size: 64 seccomp {profile_name: 'a'}"),
           ""},
          {linux_with("share_pid_namespace: true"), "share_pid_namespace"},
          {linux_with("ipc_mode: SHARE_PARENT"), "ipc_mode"},
          {linux_with("seccomp {unconfined: true}"), "unconfined"},
          {linux_with("seccomp {profile_name: '../../tmp/mine'}"), "profile_name"},
          {command_with("user: 'root'"), "command.user is 'root'"},
          {command_with(env_with("LD_PRELOAD")), ""},
          {in_mesos() + command_with(env_with("LD_PRELOAD")), "'LD_PRELOAD'"},
          {in_mesos() + command_with(env_with("PATH=/x")), "'PATH'"},
          {docker_with("env", "PATH=/x") + health_check_with(), ""},
          {in_mesos() + health_check_with(), "allow_root_checks"},
          {with_executor(in_docker() + command_with(env_with("PATH"))), ""},
          {with_executor(in_docker("privileged: true") + command_with("")),
           "in executor 'e', docker.privileged"},
          {with_executor(command_with("")) + in_docker("privileged: true"), "docker.privileged"},
      });
}

TEST(Checks, RootIsRefusedAndSoIsWhatCannotBeTold) {
  const std::string bob = command_with("user: 'bob'");
  expect_judged(
      guard_with("forbid: [root]"),
      {
          {"", "the framework's user is 'root'"},
          {bob, ""},
          {command_with("user: '0'"), "'0'"},
          {in_docker() + bob, "no Docker parameter 'user'"},
          {docker_with("user", "app:staff"), ""},
          {docker_with("user", "app:0"), "root's group"},
          {docker_with("user", "1000:root"), "root's group"},
          {docker_with("user", "app:+00"), "root's group"},
          {in_docker(parameter("user", "app") + parameter("group-add", "0")), "root's group"},
          {command_with("user: 'file:///tmp/name'"), "may be root"},
          {docker_with("user", "1000"), ""},
          {docker_with("user", "root:app"), "'root:app'"},
          {docker_with("user", "00"), "'00'"},
          {docker_with("user", "+0"), "'+0'"},
          {docker_with("user", "4294967296"), "'4294967296'"},
          {docker_with("user", ":100"), "':100'"},
          {docker_with("user", ""), "may be root"},
          {in_docker(parameter("user", "app") + parameter("user", "0")), "'0'"},
          {in_docker(parameter("user", "0") + parameter("user", "app")), ""},
          {in_mesos("", "docker {image: 'a' " + parameter("user", "app") + "}"), "the framework's user"},
          {bob + health_check_with(), ""},
          {in_mesos() + bob + health_check_with(), "allow_root_checks"},
          {in_mesos() + bob + "check {type: COMMAND command {command {value: 'x'}}}", "its check"},
          {with_executor(bob), ""},
          {with_executor(command_with("")), "in executor 'e'"},
      },
      "root");
  expect_judged(guard_with("forbid: [root, privileged], allow_root_checks: true"),
                {{in_mesos() + health_check_with(), ""}});
}

TEST(Checks, TheHostsNetworkIsAlsoTheDefault) {
  const std::string bridge = "network: BRIDGE ";
  expect_judged(guard_with("forbid: [host_network]"),
                {
                    {"", "names no network"},
                    {no_image("network_infos {}"), "names no network"},
                    {no_image("network_infos {name: 'cni'}"), ""},
                    {in_docker(), "HOST"},
                    {in_docker("", "network_infos {name: 'cni'}"), "HOST"},
                    {in_docker(bridge), ""},
                    {in_docker("network: NONE"), ""},
                    {docker_with("net", "bridge"), ""},
                    {in_docker(bridge + parameter("net", "host")), "'net=host'"},
                    {in_docker(parameter("net", "bridge") + parameter("network", "host")), "'network=host'"},
                    {in_docker(bridge + parameter("network", "alias=a,\"Name= HOST\"")), "host's network"},
                    {in_docker(bridge + parameter("network=name", "host")), "host's network"},
                    {docker_with("network=name", "bridge"), "HOST"},
                    {in_docker(bridge + parameter("net", "container:db")), "host's network"},
                    {in_docker("network: USER", "network_infos {name: 'host'}"), "'host'"},
                    {with_executor(in_docker(bridge) + command_with("")), ""},
                });
}

TEST(Checks, HostPathsAreFoundWhereverTheyAreNamed) {
  const auto host = [](const std::string& path, const std::string& mode = "RW") {
    return volume_at("host_path: '" + path + "'", "/v", mode);
  };
  const std::string anywhere = "may lead to any host path";
  expect_judged(
      guard_with("allowed_host_paths: ['/data/*', '/etc/ssl/:ro']"),
      {
          {in_docker("", host("/data") + host("//data/./a/../b/") + host("/etc/ssl", "RO") + host("a/../b")),
           ""},
          {in_docker("", host("/database")), "'/database'"},
          {in_docker("", host("/data/../etc")), "'/etc'"},
          {in_docker("", host("/etc/ssl")), "may only be read"},
          {in_docker("", host("/etc/ssl/private", "RO")), "'/etc/ssl/private'"},
          {in_docker("", host("a/../..")), anywhere},
          {in_docker("", host("/data/x:/y")), "colon"},
          {in_docker("volume_driver: 'rex'", host("db")), ""},
          {no_image(volume_at("source {type: HOST_PATH host_path {path: '/root'}}")), "'/root'"},
          {no_image(volume_at("source {type: SANDBOX_PATH sandbox_path {type: SELF path: '../x'}}")),
           anywhere},
          {in_mesos("", volume_at("host_path: '/data'", "/../../etc")), "container_path"},
          {"resources {name: 'disk' disk {volume {container_path: '..' mode: RW}}}", "container_path"},
          {in_docker("", driver_volume("db", option("size", "1") + option("url", "https://h/x"))), ""},
          {in_docker("", driver_volume("/etc")), "'/etc'"},
          {no_image(driver_volume("db", option("o", "bind") + option("device", "/etc"))), "'/etc'"},
          {no_image(driver_volume("db", option("type", "proc") + option("device", "proc"))), anywhere},
          {no_image(driver_volume(
               "db", option("type", "nfs") + option("device", ":/export") + option("o", "addr=10.0.0.1"))),
           ""},
          {no_image(driver_volume("db", option("o", "lowerdir=/data/a:/etc"))), "'/etc'"},
          {no_image(driver_volume("db", option("mountpoint", "/etc"))), "'/etc'"},
          {no_image(volume_at(
               "source {csi_volume {static_provisioning {volume_context {key: 'path' value: '/etc'}}}}")),
           "'/etc'"},
          {in_docker(parameter("volume", "/scratch") + parameter("volume", "db:/db") +
                     parameter("volume", "/etc/ssl:/s:z,ro")),
           ""},
          {docker_with("volume", "/:/host"), "'/'"},
          {docker_with("volume", "/etc/ssl:/s"), "may only be read"},
          {docker_with("volume", "../..:/s"), anywhere},
          {docker_with("volume=/root:/x", "y"), "'/root'"},
          {docker_with("mount", "type=bind,src=/etc/ssl,dst=/s,readonly"), ""},
          {docker_with("mount", "type=bind,src=/etc/ssl,dst=/s,ro,readonly=0"), "may only be read"},
          {docker_with("mount", "src=/data,\"Source=/root\",dst=/s,Type=BIND"), "'/root'"},
          {docker_with("mount", "dst=/s,volume-opt=o=bind,volume-opt=device=/root"), "'/root'"},
          {docker_with("mount", "dst=/s,volume-opt=type=devtmpfs,volume-opt=device=/data"), "'devtmpfs'"},
          {no_image(driver_volume("db", option("o", "lowerdir=/data/a://etc"))), "'/etc'"},
          {docker_with("mount", "type=bind,dst=/s,src=/data/..\\302\\240"), "not a mount as Docker reads it"},
          {docker_with("env-file", "app.env"), ""},
          {with_executor(docker_with("env-file", "app.env") + command_with("")), anywhere},
          {docker_with("env-file", "/etc/shadow"), "'/etc/shadow'"},
          {docker_with("label-file", "/etc/shadow"), "'/etc/shadow'"},
          {docker_with("cidfile", "/etc/ssl"), "may only be read"},
          {docker_with("device", "/dev/sda:/dev/x"), "'/dev/sda'"},
          {docker_with("security-opt", "seccomp=/etc/x.json"), "'/etc/x.json'"},
          {docker_with("use-api-socket", "true"), "docker.sock"},
          {docker_with("volumes-from", "db"), anywhere},
          {fetching("https://h/a.tgz", "output_file: 'a/b'"), ""},
          {fetching("hdfs:///etc/shadow"), ""},
          {fetching("file:///etc/ssl"), ""},
          {fetching("/etc/shadow"), "'/etc/shadow'"},
          {fetching(" file://localhost/etc/shadow"), "'/etc/shadow'"},
          {fetching("localhost/etc/shadow"), "'/etc/shadow'"},
          {fetching("FILE:///etc/shadow"), "'/etc/shadow'"},
          {fetching("/etc/x://../shadow"), "'/etc/shadow'"},
          {fetching("app.tgz"), "relative URI"},
          {fetching("https://h/a", "output_file: '../a'"), "output_file"},
          {health_check_with("uris {value: '/etc/shadow'}"), "'/etc/shadow'"},
      });
  expect_judged(guard_with("allowed_host_paths: []"),
                {{"", ""}, {in_docker("", host("/data", "RO")), "'/data'"}});
}

TEST(Checks, OnlyAllowedImagesRun) {
  const auto image = [](const std::string& name) { return in_docker("", "", name); };
  const std::string stranger = "is not among them";
  expect_judged(rule_with("allowed_images: ['example/*', '*.corp.com/*', '*:stable', 'nginx*', "
                          "'r.example.org*', '10.0.0.*:5000/*']"),
                {
                    {image("example/a/b:1"), ""},
                    {image("a.eu.corp.com/app@sha256:0a"), ""},
                    {image("any/where:stable"), ""},
                    {image("nginx:1"), ""},
                    {image("r.example.org:5000/app"), ""},
                    {image("10.0.0.7:5000/app"), ""},
                    {docker_with("mount", "type=tmpfs,dst=/x"), ""},
                    {"", "names no image"},
                    {image(""), "names no image"},
                    {in_mesos("", "", ""), "names no image"},
                    {no_image("docker {image: 'example/app'}"), "names no image"},
                    {image("evil/x"), "'evil/x'"},
                    {image("evil.org/a.corp.com/x"), stranger},
                    {image("evil.org/x:stable"), stranger},
                    {image("nginx.evil.org/x"), stranger},
                    {image("nginx:5000/x"), stranger},
                    {image("r.example.org.evil.net/x"), stranger},
                    {image("r.example.organic/x"), stranger},
                    {image("10.0.0.evil.org:5000/x"), stranger},
                    {image("example/../evil"), "not a valid image name"},
                    {image("--label=a:stable"), "not a valid image name"},
                    {in_docker("", "mesos {image {type: DOCKER docker {name: 'evil/x'}}}"), "'evil/x'"},
                    {in_mesos("", "docker {image: 'evil/x'}"), "'evil/x'"},
                    {no_image("mesos {image {type: APPC docker {name: 'example/app'}}}"), "APPC"},
                    {in_mesos("", volume_at("image {type: DOCKER docker {name: 'evil/x'}}")),
                     "volume '/v': image 'evil/x'"},
                    {docker_with("mount", "src=evil,\"Type=Image\",dst=/x"), "'mount' brings in an image"},
                    {docker_with("mount=type", "image,src=evil,dst=/x"), "'mount' brings in an image"},
                    {with_executor(in_docker() + command_with("")), ""},
                    {with_executor(in_docker() + command_with("")) + image("evil"), "'evil'"},
                });
  expect_judged(guard_with("allowed_images: [none]"), {{"", ""}, {image("none"), stranger}});
  expect_judged(guard_with("allowed_images: ['*']"), {{image("any.org/x"), ""}, {"", "names no image"}});
}

TEST(Checks, WhatAnAgentWouldReadOtherwiseIsRefused) {
  for (const char* keys : {"allowed_images: ['example/*']", "allowed_host_paths: ['/data/*:ro']",
                           "mirrors: {docker.io: r.example}"}) {
    for (const std::string& task : {docker_with("label\\0", "x"), docker_with("user", "root\\0x"),
                                    in_docker("", volume_at("host_path: '/data'", "/v\\0", "RO")),
                                    in_docker() + command_with(env_with("A\\0"))}) {
      EXPECT_THAT(LaunchRig(guard_with(keys)).launch(task), HasSubstr("NUL")) << keys << " on " << task;
    }
  }
  expect_judged(guard_with("forbid: [host_network]"),
                {{in_docker("network: NONE", "", "--net=host"), "not a valid image name"},
                 {in_docker("network: NONE " + parameter("-v", "/:/x")), "long option"}});

  auto task = task_of(linux_with(""));
  task.mutable_container()->mutable_linux_info()->mutable_unknown_fields()->AddVarint(99, 1);
  EXPECT_THAT(LaunchRig(guard_with("forbid: [privileged]")).launch(task),
              HasSubstr("container.linux_info has a field"));
  EXPECT_EQ(LaunchRig(guard_with("allowed_images: [none]")).launch(task), "");
}

TEST(Checks, EveryValueOfARequiredLabelMustMatch) {
  const auto owners = [](const std::string& first, const std::string& second) {
    return "labels {labels {key: 'owner' value: '" + first + "'} labels {key: 'owner' value: '" + second +
           "'}}";
  };
  const std::string policy =
      "guards: [{name: g, tasks: {require_labels: {owner: [web, {regex: 'CC-\\d'}]}}}]";
  expect_judged(policy, {{"", "'owner' is missing"},
                         {owners("web", "CC-1"), ""},
                         {owners("web", "x"), "'owner' is 'x'"},
                         {with_executor(command_with("") + owners("web", "web")), "missing"}});
  LaunchRig rig(policy);
  EXPECT_EQ(rig.launch_group("type: DEFAULT " + owners("web", "web"), {"", ""}), "");
  EXPECT_THAT(rig.launch_group("type: DEFAULT", {owners("web", "web"), "name: 'b'"}),
              HasSubstr("in task 'b', label 'owner' is missing"));
}

TEST(Checks, SizeCountsAGroupWithItsNewExecutorAndItsLimits) {
  const auto cpus = [](const std::string& amount, const std::string& more = "") {
    return "resources {name: 'cpus' type: SCALAR scalar {value: " + amount + "} " + more + "} ";
  };
  const auto limit = [](const std::string& amount) {
    return "limits {key: 'cpus' value {value: " + amount + "}} ";
  };
  const std::string policy = "guards: [{name: g, tasks: {max: {cpus: 2, ports: 2}}}]";
  expect_judged(policy,
                {
                    {cpus("2") + limit("2"), ""},
                    {cpus("2.001"), "2.001 cpus, and the most is 2"},
                    {cpus("2") + cpus("1", "revocable {}"), "3 cpus"},
                    {cpus("3") + cpus("-2"), "3 cpus"},
                    {cpus("1") + limit("4"), "4 cpus"},
                    {cpus("1") + limit("inf"), "cpus"},
                    {"resources {name: 'ports' type: RANGES ranges {range {begin: 1 end: 3}}}", "3 ports"},
                    {cpus("2") + with_executor(cpus("0.1")), "2.1 cpus"},
                    {docker_with("cpu-quota", "-1"), "'cpu-quota=-1'"},
                    {with_executor(docker_with("cpus", "3")), "'cpus=3'"},
                });
  LaunchRig rig(policy);
  EXPECT_THAT(rig.launch_group("type: DEFAULT " + cpus("0.1"), {cpus("1"), cpus("1")}),
              HasSubstr("the group may take 2.1"));
  rig.executor_runs = true;
  EXPECT_EQ(rig.launch_group("type: DEFAULT " + cpus("0.1"), {cpus("1"), cpus("1")}), "");
}

TEST(Checks, AnOrdinaryPodPassesAndAPrivilegedOneDoesNot) {
  LaunchRig rig(
      guard_with(
          "forbid: [privileged, root, host_network], allowed_host_paths: [], allowed_images: ['example/*']"),
      "root");
  const std::string pod = "type: DEFAULT " + no_image("network_infos {name: 'cni'}");
  const std::string shares = "linux_info {share_pid_namespace: true ipc_mode: SHARE_PARENT}";
  const std::string member = in_mesos("", shares) + command_with("user: 'bob' " + env_with("PATH"));
  EXPECT_EQ(rig.launch_group(pod, {member + health_check_with(), member}), "");
  EXPECT_THAT(rig.launch_group(pod, {member + health_check_with("user: 'root'")}),
              HasSubstr("the user of its health_check"));
  EXPECT_THAT(rig.launch_group(pod, {member, "name: 'b' " + in_mesos()}),
              HasSubstr("in task 'b', the framework's user"));
  EXPECT_THAT(rig.launch_group("type: DEFAULT", {member}), HasSubstr("host's network"));

  const std::string wide =
      "type: DEFAULT " +
      no_image("network_infos {name: 'cni'} linux_info {share_pid_namespace: true}" +
               volume_at("host_path: '/etc'") + volume_at("image {type: DOCKER docker {name: 'evil'}}"));
  EXPECT_THAT(rig.launch_group(wide, {member}),
              AllOf(HasSubstr("share_pid_namespace"), HasSubstr("'/etc'"), HasSubstr("'evil'")));
  rig.executor_runs = true;
  EXPECT_EQ(rig.launch_group(wide, {member}), "");
}

TEST(Checks, AnExceptionMustCoverEveryTaskOfAGroup) {
  LaunchRig rig("guards: [{name: g, container: {forbid: [root]}, except: [{task: 'exporter*'}]}]", "root");
  EXPECT_EQ(rig.launch("name: 'exporter-1' " + with_executor(command_with(""))), "");
  EXPECT_EQ(rig.launch_group("type: DEFAULT", {"name: 'exporter-1'", "name: 'exporter-2'"}), "");
  EXPECT_THAT(rig.launch_group("type: DEFAULT", {"name: 'exporter-1'", command_with("user: 'bob'")}),
              HasSubstr("root"));
  EXPECT_THAT(rig.launch_group(command_with(""), {}), HasSubstr("root"));
}

TEST(Checks, ARefusalListsAllThatFailedAndNoSecret) {
  LaunchRig rig(rule_with("allowed_images: [a]") + guard_with("forbid: [privileged, root]"));
  std::string many;
  for (int i = 0; i < 20; ++i) many += parameter("option-" + std::to_string(i), "hunter2");
  EXPECT_THAT(rig.launch(in_docker(many)),
              AllOf(HasSubstr("r: allowed_images: "), HasSubstr("g: forbid: privileged: "),
                    HasSubstr("and 4 more"), HasSubstr("g: forbid: root: "), Not(HasSubstr("hunter2"))));
}

}  // namespace
}  // namespace mpp::testing
