// What must hold for any launch and any guards. CTest fixes the seed.

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "policy/text/words.h"
#include "tests/unit/policy/engine/launches/launch_rig.h"

namespace mpp::testing {
namespace {

bool one_in(int count) { return *rc::gen::resize(100, rc::gen::inRange(0, count)) == 0; }
std::string one_of(const std::vector<std::string>& texts) { return *rc::gen::elementOf(texts); }
std::string perhaps(const std::vector<std::string>& texts) { return one_in(3) ? one_of(texts) : ""; }

std::string any_process() {
  const std::string volume =
      perhaps({volume_at("host_path: '/data/a'"), volume_at("host_path: '/etc'", "/v", "RO")});
  const std::string docker = perhaps({"privileged: true ", "network: BRIDGE "}) +
                             perhaps({parameter("user", "0"), parameter("user", "app")}) +
                             perhaps({parameter("cap-add", "ALL"), parameter("volume", "/:/h"),
                                      parameter("cpus", "9"), parameter("env", "A=1")});
  const std::string image = one_of({"example/app", "other.org/app"});
  return one_of({"", in_docker(docker, volume, image),
                 in_mesos("", volume + perhaps({"network_infos {name: 'cni'}"}), image)}) +
         command_with(
             perhaps({"user: 'root' ", "user: 'bob' "}) +
             perhaps({"uris {value: '/etc/x'}", "environment {" + variable("http_proxy", "a:b@c") + "}"})) +
         perhaps({"resources {name: 'cpus' type: SCALAR scalar {value: 3}} "});
}

std::string any_task() {
  return "name: '" + one_of({"a", "b"}) + "' " + any_process() +
         perhaps({health_check_with(), "labels {labels {key: 'owner' value: 'x'}}"});
}

std::string any_checks() {
  return perhaps({"forbid: [privileged], ", "forbid: [root], ", "forbid: [host_network, root], "}) +
         perhaps({"allowed_host_paths: ['/*'], ", "allowed_host_paths: ['/data/*'], "}) +
         perhaps({"allowed_images: ['*', none], ", "allowed_images: ['example/*'], "}) +
         perhaps({"denied_images: ['*:latest'], "}) + perhaps({"allowed_parameters: ['*'], "}) +
         perhaps({"allow_root_checks: true, "});
}

std::string any_checking_guard(const std::string& name) {
  return "{name: " + name + ", container: {" + any_checks() + "}, tasks: {" +
         perhaps({"max: {cpus: 2}", "max: {cpus: 99}", "require_labels: {owner: x}"}) + "}" +
         perhaps({", except: {task: a}"}) + "}, ";
}

RC_GTEST_PROP(Guards, AddingChecksKeepsEveryRefusalAndChangesNothing, ()) {
  const std::string rule = rule_with(perhaps(
      {"containerizer: mesos, ", "containerizer: docker, image: example/app, allowed_images: 'example/*'"}));
  const std::string others = any_checking_guard("first") +
                             perhaps({"{name: sets, container: {forbid: [root], user: nobody, mirrors: "
                                      "{docker.io: r.example}}, tasks: {set_env: {A: b}}}, "});
  const std::string added = any_checking_guard("added");
  const std::string user = one_of({"root", "alice"});
  LaunchRig fewer(rule + "guards: [" + others + "]", user);
  LaunchRig more(rule + "guards: [" + (one_in(2) ? added + others : others + added) + "]", user);

  for (int i = 0; i < 10; ++i) {
    const bool group = one_in(4);
    const std::vector<std::string> tasks = {one_in(4) && !group ? with_executor(any_process()) : any_task(),
                                            any_task()};
    const auto launch = [&](LaunchRig& rig) {
      return group ? rig.launch_group("type: DEFAULT", tasks) : rig.launch(tasks[0]);
    };
    const std::string before = launch(fewer);
    const std::string after = launch(more);
    for (const std::string_view line : words::split(before, '\n'))
      RC_ASSERT(after.find(line) != std::string::npos);
    RC_ASSERT(fewer.task_text() == more.task_text());
  }
}

}  // namespace
}  // namespace mpp::testing
