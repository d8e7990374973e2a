// What a launch may hand to the programs that run as root on an agent, but for its variables.

#include <gmock/gmock.h>

#include "tests/unit/policy/engine/launches/launch_rig.h"

namespace mpp::testing {
namespace {

std::string scalar_of(const std::string& name, const std::string& amount) {
  return "resources {name: '" + name + "' type: SCALAR scalar {value: " + amount + "}} ";
}

TEST(WhatRootReads, NoTextIsReadAsAFileOrAsAScript) {
  const auto mapped = [](const std::string& protocol) {
    return "port_mappings {host_port: 1 container_port: 1 protocol: '" + protocol + "'}";
  };
  const auto driven_by = [](const std::string& driver) {
    return no_image(
        volume_at("source {type: DOCKER_VOLUME docker_volume {name: 'a' driver: '" + driver + "'}}"));
  };
  for (const char* keys : {"forbid: [privileged]", "forbid: [root]"}) {
    expect_judged(
        guard_with(keys),
        {{no_image("hostname: 'web-1.example'"), ""},
         {no_image("hostname: 'file:///etc/shadow'"), "container.hostname is 'file:///etc/shadow'"},
         {with_executor(no_image("hostname: 'file://x'") + command_with("")), "would read that file"},
         {no_image("network_infos {name: 'n' " + mapped("TCP") + "}"), ""},
         {no_image("network_infos {name: 'n' " + mapped("tcp; id") + "}"), "more than one word"},
         {in_docker(parameter("user", "app") + mapped("tcp:22")), "more than one word"},
         {no_image("network_infos {name: '../n'}"), "outside its own folder"},
         {driven_by("rexray/ebs:latest"), ""},
         {driven_by("../../../data/mine"), "outside its own folder"},
         {in_mesos("", "", "../../data/mine"), "outside its own folder"}});
  }
}

TEST(WhatRootReads, NoIdRunsACommandInTheLoggersScript) {
  const std::string policy = guard_with("forbid: [privileged]");
  expect_judged(policy, {{"task_id {value: 'ct:1:0:Report$ (a & b)$'}", ""},
                         {"task_id {value: 'a$(id)'}", "task_id.value"},
                         {"executor {executor_id {value: '`id`'} command {}}", "executor_id.value"}});
  LaunchRig rig(policy);
  rig.framework.mutable_id()->set_value("a\";id;\"");
  EXPECT_THAT(rig.launch(""), ::testing::HasSubstr("framework_id.value"));
}

TEST(WhatRootReads, NothingReachesTheShellOfAnOldAgent) {
  const auto checked = [](const std::string& value, bool shell = true) {
    mesos::TaskInfo task = task_of(in_docker() + health_check_with(shell ? "" : "shell: false"));
    mesos::CommandInfo& command = *task.mutable_health_check()->mutable_command();
    shell ? command.set_value(value) : command.add_arguments(value);
    return task;
  };
  const std::pair<mesos::TaskInfo, bool> cases[] = {
      {checked("curl -f http://$HOST:${PORT0}/ | grep 'ok$' && true"), true},
      {checked(R"(test \"\$(cat up)\" = 1)"), true},
      {checked("http://localhost/a?b=1", false), true},
      {checked(R"("; id; ")"), false},
      {checked(R"(\\"; id; \\")"), false},
      {checked("$(id)"), false},
      {checked("$\\\n(id)"), false},
      {checked("${A@P}"), false},
      {checked("`id`"), false},
      {checked("a; id", false), false},
      {task_of(no_image(volume_at("host_path: 'a; id'", "/tmp"))), false},
  };
  LaunchRig rig(guard_with("forbid: [privileged]"));
  for (const auto& [task, passes] : cases) {
    rig.agent_release = MasterAbilities("1.5.3");
    EXPECT_EQ(rig.launch(task).find("before Mesos 1.6") == std::string::npos, passes)
        << task.ShortDebugString();
    rig.agent_release = MasterAbilities("1.6.0");
    EXPECT_EQ(rig.launch(task), "");
  }
}

TEST(WhatRootReads, NoMesosVolumeCoversTheSystemsFiles) {
  const auto at = [](const std::string& path, const std::string& from = "mine") {
    return volume_at("host_path: '" + from + "'", path);
  };
  std::vector<Judged> cases;
  for (const char* path : {"/", "/etc", "//etc/./pam.d/", "/usr/local", "/bin", "/sbin/x", "/lib64", "/lib",
                           "/proc/self/root/etc", "/run", "/var", "/var/run/", "/var/run/nscd",
                           "/run/systemd/userdb", "/var/lib", "/var/lib/sss/mc"}) {
    cases.push_back({in_mesos("", at(path)), "setuid"});
    cases.push_back({no_image(at(path, "/data/x")), "setuid"});
    cases.push_back({in_docker("", at(path)), ""});
  }
  for (const char* path : {"/tmp", "/var/lib/db", "/var/log", "/run/secrets", "/var/run/mysqld", "/etcd",
                           "/opt/etc", "etc", "/dev/shm"})
    cases.push_back({in_mesos("", at(path)), ""});
  cases.insert(
      cases.end(),
      {{in_mesos("", at("/var/run/../etc")), "'..'"},
       {no_image(at("../../../../../../../../etc", "/data")), "'..'"},
       {in_mesos("", at("/etc/localtime", "/etc//localtime")), ""},
       {in_mesos("", at("/etc", "/data/link/../../etc")), "setuid"},
       {in_mesos("", volume_at("source {type: HOST_PATH host_path {path: '/etc/ssl'}}", "/etc/ssl")), ""},
       {in_mesos("", volume_at("source {type: SECRET secret {}}", "/etc/passwd")), "setuid"},
       {in_mesos("", volume_at("source {type: SANDBOX_PATH sandbox_path {type: SELF path: 'x'} "
                               "host_path {path: '/etc/ssl'}}",
                               "/etc/ssl")),
        "setuid"},
       {in_mesos("", volume_at("image {type: DOCKER docker {name: 'a'}}", "/usr")), "setuid"},
       {no_image(volume_at("source {host_path {path: '/data' mount_propagation {mode: BIDIRECTIONAL}}}")),
        "BIDIRECTIONAL"},
       {docker_with("volume", "/data:/d:rshared"), "shares its mounts"},
       {docker_with("mount", "type=bind,src=/data,dst=/d,bind-propagation=Shared"), "shares its mounts"}});
  expect_judged(guard_with("forbid: [privileged]"), cases);
}

TEST(WhatRootReads, NoVolumeCoversTheFilesOfARootDefaultExecutor) {
  const std::string policy = guard_with("forbid: [privileged, root], user: nobody");
  const auto refusal = [&](const std::string& user, const std::string& path) {
    return LaunchRig(policy, user)
        .launch_group("type: DEFAULT " + no_image(volume_at("host_path: '/data/x'", path)), {in_mesos()});
  };
  for (const char* path : {"/opt/mesosphere", "/tmp", "containers", "./tasks/a", "."}) {
    EXPECT_THAT(refusal("root", path), ::testing::HasSubstr("default executor, which runs as root")) << path;
    EXPECT_EQ(refusal("alice", path), "") << path;
  }
  for (const char* path : {"/data/x", "data"}) EXPECT_EQ(refusal("root", path), "") << path;
}

TEST(WhatRootReads, APodThatCouldNotUseItsSandboxIsRefusedWithTheCure) {
  const std::string shared = "source {type: SANDBOX_PATH sandbox_path {type: PARENT path: 'volumes/a'}}";
  const Judged cases[] = {
      {in_mesos() + health_check_with(), ""},
      {in_mesos("", volume_at(shared, "/v", "RO") + volume_at("host_path: '/data'")), ""},
      {in_mesos() + fetching("http://h/a"), "fetch its URIs"},
      {in_mesos("", volume_at(shared)), "write its volumes"},
      {in_mesos() + "resources {name: 'disk' disk {volume {container_path: 'db' mode: RW}}}",
       "write its volumes"},
      {command_with("user: 'bob'"), "reach its sandbox"},
      {"", "--mesos_user=nobody"},
  };
  const std::string policy = guard_with("forbid: [privileged, root], user: nobody");
  LaunchRig as_root(policy, "root");
  for (const auto& [task, refusal] : cases) {
    const std::string said = as_root.launch_group("type: DEFAULT", {task});
    EXPECT_EQ(said.empty(), refusal.empty()) << task << said;
    EXPECT_THAT(said, ::testing::HasSubstr(refusal));
    EXPECT_EQ(LaunchRig(policy, "nobody").launch_group("type: DEFAULT", {task}), "");
    EXPECT_EQ(as_root.launch_group("type: CUSTOM " + command_with(""), {task}), "");
  }
  as_root.executor_runs = true;
  EXPECT_EQ(as_root.launch_group("type: DEFAULT", {""}), "");
}

TEST(WhatRootReads, DockersOptionsAndRlimitsAreJudgedByTheirValues) {
  const auto rlimit = [](const std::string& fields) {
    return no_image("rlimit_info {rlimits {" + fields + "}}");
  };
  std::vector<Judged> cases = {{rlimit("type: RLMT_NOFILE hard: 128000 soft: 128000"), ""},
                               {rlimit("type: RLMT_MEMLOCK"), ""},
                               {rlimit("type: RLMT_RTPRIO hard: 0 soft: 0"), ""},
                               {rlimit("type: RLMT_RTPRIO hard: 99 soft: 0"), "RLMT_RTPRIO"},
                               {rlimit("type: RLMT_NICE"), "RLMT_NICE"}};
  const auto add = [&](std::string_view option, bool passes) {
    const std::string key(option.substr(0, option.find('=')));
    cases.push_back({docker_with(key, std::string(option.substr(key.size() + 1))), passes ? "" : "'" + key});
  };
  for (const char* option : {"security-opt=no-new-privileges",
                             "security-opt=no-new-privileges:true",
                             "pids-limit=100",
                             "dns-opt=ndots:1",
                             "stop-timeout=30",
                             "expose=80",
                             "network-alias=db",
                             "health-cmd=curl -f localhost",
                             "cpu-quota=100000",
                             "memory-swap=1g",
                             "ulimit=nofile=1024:2048",
                             "ulimit=memlock=-1",
                             "ulimit=rtprio=0",
                             "log-driver=json-file",
                             "log-opt=max-file=3",
                             "log-opt=awslogs-group=/ecs/app",
                             "ipc=private",
                             "log-opt=syslog-address=tcp+tls://h:514",
                             "log-opt=fluentd-address=h:24224",
                             "oom-score-adj=500"}) {
    add(option, true);
  }
  for (const char* option :
       {"security-opt=no-new-privileges=false", "security-opt=apparmor=unconfined", "ulimit=rtprio=0:99",
        "ulimit=nice=-1", "log-opt=syslog-address=unix:///P", "log-opt=syslog-address=UnixGram:///P",
        "log-opt=fluentd-address=unix:///P", "log-opt=syslog-tls-key=/P", "log-opt=splunk-capath=P",
        "log-opt=loki-pipeline-stage-file=/P", "log-driver=../../data/x", "ipc=host", "oom-score-adj=-1000",
        "cpu-rt-runtime=950000"}) {
    add(option, false);
  }
  expect_judged(guard_with("forbid: [privileged]"), cases);
  expect_judged(
      guard_with("forbid: [privileged], allowed_parameters: [log-opt], allowed_host_paths: [/dev/log]"),
      {{docker_with("log-opt", "syslog-address=unixgram:///dev/log"), ""},
       {docker_with("log-opt", "syslog-address=unix:///run/docker.sock"), "'/run/docker.sock'"}});
}

TEST(WhatRootReads, DockerGetsABoundWithinTheMostForATask) {
  const std::string small = scalar_of("cpus", "1") + scalar_of("mem", "64");
  const auto sized = [&](const std::string& key, const std::string& value) {
    return docker_with(key, value) + small;
  };
  const auto limited = [&](const std::string& name, const std::string& value) {
    return in_docker() + small + "limits {key: '" + name + "' value {value: " + value + "}}";
  };
  const std::string unbounded = "any amount of";
  expect_judged(
      "guards: [{name: g, tasks: {max: {cpus: 2, mem: 1024, gpus: 1}}}]",
      {{in_docker() + small, ""},
       {scalar_of("cpus", "1"), ""},
       {in_docker() + scalar_of("cpus", "1"), "asking for no mem"},
       {in_docker() + scalar_of("cpus", "1") + scalar_of("mem", "0.0001"), "asking for no mem"},
       {in_docker() + scalar_of("mem", "64"), "asking for no cpus"},
       {with_executor(in_docker() + command_with("")) + small, ""},
       {with_executor(in_docker() + command_with("")) + scalar_of("cpus", "1"), "asking for no mem"},
       {limited("mem", "1024"), ""},
       {limited("mem", "-1"), unbounded},
       {limited("mem", "-inf"), unbounded},
       {limited("cpus", "nan"), unbounded},
       {sized("cpu-quota", "200000"), ""},
       {sized("cpu-quota", "200100"), "2.001 cpus"},
       {sized("cpu-quota", "0x30000"), unbounded},
       {sized("cpu-quota", "0"), unbounded},
       {sized("cpu-period", "1000"), "100 cpus"},
       {in_docker(parameter("cpu-period", "1000") + parameter("cpu-quota", "2000")) + small, ""},
       {in_docker(parameter("cpus", "1") + parameter("cpus", "2.5")) + small, "2.5 cpus"},
       {sized("cpu-shares", "4096"), "4 cpus"},
       {sized("cpuset-cpus", "0-3"), ""},
       {sized("memory", "1GiB"), ""},
       {sized("memory", "1073741824"), ""},
       {sized("memory", "1.5 g"), "1536 mem"},
       {sized("memory", "0"), unbounded},
       {sized("memory", "0.5"), unbounded},
       {sized("memory-swap", "128m"), ""},
       {sized("memory-swap", "-1"), unbounded},
       {sized("cgroup-parent", "/"), unbounded},
       {sized("gpus", "1"), ""},
       {sized("gpus", "all"), unbounded}});
  expect_judged("guards: [{name: g, tasks: {max: {gpus: 1}}}]",
                {{in_docker(parameter("cpu-quota", "-1") + parameter("memory-swap", "-1")), ""}});
}

TEST(WhatRootReads, OnlyTheAllowedCapabilitiesAreAdded) {
  const auto effective = [](const std::string& name) {
    return linux_with("effective_capabilities {capabilities: " + name + "}");
  };
  expect_judged(
      guard_with(
          "forbid: [privileged], allowed_capabilities: [cap_net_bind_service], allowed_parameters: ['*']"),
      {{docker_with("cap-add", "NET_BIND_SERVICE"), ""},
       {docker_with("cap-add", "Cap_net_bind_service"), ""},
       {effective("NET_BIND_SERVICE"), ""},
       {linux_with("capability_info {capabilities: NET_BIND_SERVICE}"), ""},
       {docker_with("cap-add", "all"), "allowed_capabilities"},
       {docker_with("cap-add", "NET_BIND_SERVICE,SYS_ADMIN"), "allowed_capabilities"},
       {effective("[NET_BIND_SERVICE, NET_RAW]"), "NET_RAW"}});
  expect_judged(guard_with("forbid: [privileged], allowed_parameters: [cap-add]"),
                {{docker_with("cap-add", "NET_RAW"), ""},
                 {docker_with("cap-add", "all"), "'cap-add=all'"},
                 {effective("NET_RAW"), "NET_RAW"}});
}

TEST(WhatRootReads, TheMostSpecificHostPathDecidesOnWriting) {
  const auto mounted = [](const std::string& path, const std::string& mode = "RW") {
    return in_docker("", volume_at("host_path: '" + path + "'", "/v", mode));
  };
  const std::string read_only = "may only be read";
  expect_judged(guard_with("allowed_host_paths: ['/*:ro', '/data/*', '/data/ref/*:ro', '/data/ref/tmp/*', "
                           "'/data/keys:ro', '/data/r?w:ro']"),
                {{mounted("/data/web"), ""},
                 {mounted("/data/refs"), ""},
                 {mounted("/data/ref", "RO"), ""},
                 {mounted("/data", "RO"), ""},
                 {mounted("/data/ref/tmp/a"), ""},
                 {mounted("/data/ref"), read_only},
                 {mounted("/data/ref/a/b"), read_only},
                 {mounted("/data/keys/a"), read_only},
                 {mounted("/data/raw"), read_only},
                 {mounted("/data"), read_only},
                 {mounted("/etc"), read_only}});
}

TEST(WhatRootReads, ADeniedImageIsDeniedInEverySpellingAndRegistry) {
  const auto image = [](const std::string& name) { return in_docker("", "", name); };
  expect_judged(guard_with("allowed_images: ['*', none], denied_images: ['*:latest', 'nginx:*', bad/app, "
                           "'old.example/*', 'docker.io/library/redis:5']"),
                {{"", ""},
                 {image("team/app:1"), ""},
                 {image("team/nginx:1"), ""},
                 {image("r.example:5000/app@sha256:0a"), ""},
                 {image("redis:6"), ""},
                 {image("team/app"), "matches '*:latest'"},
                 {image("r.example:5000/app"), "matches '*:latest'"},
                 {image("team/app:latest@sha256:0a"), "matches '*:latest'"},
                 {image("index.docker.io/library/nginx:1"), "matches 'nginx:*'"},
                 {image("nginx@sha256:0a"), "matches 'nginx:*'"},
                 {image("other.example/bad/app:2"), "matches 'bad/app'"},
                 {image("OLD.example:443/app:1"), "matches 'old.example/*'"},
                 {image("redis:5"), "matches 'docker.io/library/redis:5'"},
                 {in_mesos("", volume_at("image {type: DOCKER docker {name: 'a'}}"), "a:1"), "volume '/v'"},
                 {docker_with("mount", "type=image,src=a,dst=/x"), "brings in an image"}});
  LaunchRig mirroring(rule_with("mirrors: {docker.io: r.example/hub}") +
                      guard_with("denied_images: ['nginx:1']"));
  for (const char* name : {"nginx:1", "r.example/hub/library/nginx:1"})
    EXPECT_THAT(mirroring.launch(image(name)), ::testing::HasSubstr("matches 'nginx:1'"));
}

}  // namespace
}  // namespace mpp::testing
