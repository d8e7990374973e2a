#include <gmock/gmock.h>

#include "tests/unit/policy/engine/launches/launch_rig.h"

namespace mpp::testing {
namespace {

constexpr const char* kCheckedByCurl = "health_check {type: HTTP http {}} ";

std::string given(const std::string& variables) { return command_with("environment {" + variables + "}"); }

void expect_sent_as(const std::string& policy, const std::string& task, const std::string& sent) {
  LaunchRig rig(policy);
  EXPECT_EQ(rig.launch(task), "") << task;
  EXPECT_EQ(rig.task_text(), task_of(sent).ShortDebugString());
}

TEST(Variables, EachIsKeptFromTheRootProgramsThatReadIt) {
  enum Reader { kNobodyReads, kDockerReads, kCurlReads, kExecutorReads };
  const std::pair<Reader, std::vector<std::string>> table[] = {
      {kExecutorReads,
       {"MESOS_SLAVE_PID",
        "MESOS_log_dir",
        "MESOS_no-quiet",
        "MESOS_CONTAINERIZER_NAMESPACE_MNT_TARGET",
        "MESOS_DOMAIN_SOCKET",
        "LIBPROCESS_IP",
        "LIBPROCESS_advertise_Port",
        "LIBPROCESS_SSL_KEY_FILE",
        "SSL_ENABLED",
        "SSL_ca_dir",
        "GLOG_log_dir",
        "LD_PRELOAD",
        "LD_LIBRARY_PATH",
        "LD_DEBUG_OUTPUT",
        "PATH",
        "GLIBC_TUNABLES",
        "HOSTALIASES",
        "MALLOC_TRACE",
        "OPENSSL_CONF",
        "BASH_ENV",
        "TZ",
        "LC_ALL"}},
      {kCurlReads, {"HOME", "CURL_HOME", "XDG_CONFIG_HOME", "SSLKEYLOGFILE", "http_proxy", "ALL_PROXY"}},
      {kDockerReads, {"DOCKER_CONFIG", "DOCKER_TLS_VERIFY", "HTTP_PROXY", "no_proxy", "TMPDIR", "GODEBUG"}},
      {kNobodyReads,
       {"MESOS_TASK_ID", "mesos_task_id", "MESOS_NATIVE_JAVA_LIBRARY", "DOCKER_PASSWORD", "LD_SDK_KEY", "ENV",
        "SSL_KEYSTORE_PASSWORD", "HOST", "PORT0", "MARATHON_APP_ID", "SPARK_HOME", "MALLOC_ARENA_MAX",
        "path"}},
  };
  for (const char* keys : {"forbid: [privileged]", "forbid: [root]"}) {
    const std::string policy = guard_with(keys);
    for (const auto& [reader, names] : table) {
      for (const std::string& name : names) {
        const std::string command = given(variable(name, "/x"));
        const std::string refusal = "the variable '" + name + "'";
        expect_judged(policy, {{command + kCheckedByCurl, ""},
                               {in_mesos() + command, reader >= kExecutorReads ? refusal : ""},
                               {in_mesos() + command + kCheckedByCurl, reader >= kCurlReads ? refusal : ""},
                               {in_mesos() + command + "check {type: HTTP http {}}",
                                reader >= kCurlReads ? refusal : ""},
                               {with_executor(docker_with("user", "app") + command), ""}});
        const std::string task = docker_with("user", "app") + command;
        const std::string moved =
            in_docker(parameter("user", "app") + parameter("env", name + "=/x")) + given("");
        expect_sent_as(policy, task, reader >= kDockerReads ? moved : task);
      }
    }
  }
}

TEST(Variables, SomeAreHarmlessByTheirValues) {
  const auto with = [](const std::string& name, const std::string& value) {
    return in_mesos() + given(variable(name, value));
  };
  const std::string options = "CONTAINER_LOGGER_LOGROTATE_STDOUT_OPTIONS";
  expect_judged(guard_with("forbid: [privileged]"),
                {{with("TZ", "Europe/Berlin"), ""},
                 {with("TZ", "CET-1CEST,M3.5.0,M10.5.0/3"), ""},
                 {with("TZ", ":/etc/localtime"), ""},
                 {with("TZ", ":/etc/shadow"), "'TZ'"},
                 {with("TZ", "Europe/../../../../etc/shadow"), "'TZ'"},
                 {with("TZ=/etc/x", "y"), "'TZ'"},
                 {with("LANG", "en_US.UTF-8"), ""},
                 {given(variable("CONTAINER_LOGGER_MAX_STDOUT_SIZE", "20MB")), ""},
                 {given(variable("CONTAINER_LOGGER_max_stdout_size", "file:///etc/shadow")), "the agent"},
                 {in_docker() + given(variable(options, "rotate 5\\ncompress")), ""},
                 {in_docker() + given(variable(options, "postrotate\\nid\\nendscript")), "the agent"},
                 {with_executor(given(variable(options, "file:///etc/shadow"))), "the agent"}});
}

TEST(Variables, NoSecretBecomesAParameter) {
  const auto docker = [](const std::string& variables) { return in_docker() + given(variables); };
  const std::string policy = guard_with("forbid: [privileged]");
  const std::string refusal = "its secret cannot become a Docker parameter";
  expect_judged(policy,
                {{docker(variable("http_proxy", "http://bob:hunter2@h:3128")), refusal},
                 {docker(variable("HTTPS_PROXY", "bob:hunter2@h:3128")), refusal},
                 {docker(variable("DOCKER_AUTH_CONFIG", "{}")), refusal},
                 {docker("variables {name: 'HOME' type: SECRET secret {}}"), refusal},
                 {docker("variables {name: 'DB' type: SECRET secret {}}"), ""},
                 {docker_with("env", "MESOS_EXECUTOR_AUTHENTICATION_TOKEN"), "'env=MESOS_EXECUTOR_"}});
  EXPECT_THAT(LaunchRig(policy).launch(docker(variable("http_proxy", "bob:hunter2@h"))),
              ::testing::Not(::testing::HasSubstr("hunter2")));
  for (const std::string path : {"bin:/opt/node@14/bin", "bin:node_modules/@team/tool/bin"})
    expect_sent_as(policy, docker(variable("PATH", path)), docker_with("env", "PATH=" + path) + given(""));
}

TEST(Variables, AMoveChangesNothingThatTheContainerSees) {
  const std::string policy = guard_with("forbid: [privileged]");
  expect_sent_as(policy, docker_with("env", "PATH=/own") + given(variable("PATH", "/lost") + variable("A")),
                 docker_with("env", "PATH=/own") + given(variable("A")));
  expect_sent_as(policy, in_docker() + given(variable("HOME", "/a") + variable("HOME=/b", "c")),
                 in_docker(parameter("env", "HOME=/a") + parameter("env", "HOME=/b=c")) + given(""));
  expect_sent_as(policy, in_docker() + health_check_with(env_with("LD_AUDIT")),
                 in_docker() + health_check_with("environment {}"));
  const std::string excepted = in_docker() + given(variable("PATH"));
  expect_sent_as("guards: [{name: g, container: {forbid: [privileged]}, except: {task: t}}]", excepted,
                 excepted);
}

TEST(Variables, ThePolicysOwnAreTrustedAndBreakNoCheck) {
  const auto setting = [](const std::string& pair) {
    return "rules: [{name: r, tasks: {set_env: {" + pair + "}}}]\n" + guard_with("forbid: [privileged]");
  };
  const std::string libraries = setting("LD_LIBRARY_PATH: /opt/lib");
  expect_sent_as(libraries, in_mesos() + given(variable("LD_LIBRARY_PATH", "/mine")),
                 in_mesos() + given(variable("LD_LIBRARY_PATH", "/opt/lib")));
  expect_sent_as(libraries, in_docker(), docker_with("env", "LD_LIBRARY_PATH=/opt/lib") + given(""));
  expect_sent_as("guards: [{name: g, tasks: {set_env: {PATH: /opt/bin}}}]",
                 in_docker() + given(variable("HOME")),
                 docker_with("env", "PATH=/opt/bin") + given(variable("HOME")));
  expect_sent_as(setting("PATH: /opt/bin"), kCheckedByCurl,
                 kCheckedByCurl + given(variable("PATH", "/opt/bin:/usr/bin:/bin")));

  const std::string proxy = variable("http_proxy", "http://p:3128");
  const std::string through_proxy = setting("http_proxy: 'http://p:3128'");
  expect_sent_as(through_proxy, "", given(proxy));
  expect_sent_as(through_proxy, kCheckedByCurl + given(variable("NO_PROXY", "db,localhost")),
                 kCheckedByCurl + given(variable("NO_PROXY", "db,localhost") + proxy +
                                        variable("no_proxy", "db,localhost,127.0.0.1,::1")));
  expect_sent_as(
      setting("http_proxy: 'http://a:b@p'"), in_docker() + kCheckedByCurl,
      in_docker() + kCheckedByCurl +
          given(variable("http_proxy", "http://a:b@p") + variable("no_proxy", "localhost,127.0.0.1,::1")));
}

}  // namespace
}  // namespace mpp::testing
