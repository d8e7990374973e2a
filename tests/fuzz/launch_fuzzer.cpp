// Input: a Docker parameter as "key=value". The value also serves as a path, a URI and an image's name.

#include <filesystem>

#include "config/policy_file.h"
#include "policy/engine/launches/checks.h"
#include "policy/engine/launches/facts.h"
#include "policy/rules/images.h"
#include "policy/rules/paths.h"
#include "policy/text/words.h"
#include "tests/fuzz/fuzz.h"

namespace mpp::fuzz {
namespace {

// The standard library is the second opinion.
void check_path_logic(const std::string& text) {
  const std::string inside = "/sandbox-of-the-task/" + text;
  std::string expected = std::filesystem::path(inside).lexically_normal().string();
  if (expected.size() > 1 && expected.ends_with('/')) expected.pop_back();
  require(normal_path(inside) == expected, "the normal form is the standard library's");
  require(normal_path(normal_path(text)) == normal_path(text), "the normal form is final");
  require(climbs_out(text) || (expected + '/').starts_with("/sandbox-of-the-task/"),
          "what does not climb out stays inside");
}

void check_mirror(const std::string& name) {
  Mirrors mirrors;
  mirrors["docker.io"] = "r.example/hub";
  const auto result = mirrored(mirrors, name);
  require(!result || result->starts_with("r.example/hub/"), "a mirrored image lies in the mirror");
  ContainerRule rule;
  rule.add_denied_images("*");
  require(denying_glob(rule, name) != nullptr, "a star denies every name");
}

void check_parameter(const std::string& key, const std::string& value) {
  static const auto loaded = config::parse_policy(
      "{version: 1, guards: {name: g, container: {forbid: [privileged, root, host_network], allowed_images: "
      "['example/*'], denied_images: ['*:old'], "
      "allowed_host_paths: ['/data/*:ro'], allowed_parameters: ['*-file']}, tasks: {max: {cpus: 1}}}}",
      "policy");
  const EntryInForce entries[] = {{&loaded.value.value()->guards.at(0)}};

  mesos::TaskInfo task;
  mesos::ContainerInfo& container = *task.mutable_container();
  container.set_type(mesos::ContainerInfo::DOCKER);
  container.mutable_docker()->set_image("example/app");
  container.mutable_docker()->set_network(mesos::ContainerInfo::DockerInfo::BRIDGE);
  mesos::Resource& cpus = *task.add_resources();
  cpus.set_name("cpus");
  cpus.set_type(mesos::Value::SCALAR);
  cpus.mutable_scalar()->set_value(1);
  task.mutable_command()->set_user("app");
  add_docker_parameter(container, "user", "app");
  add_docker_parameter(container, key, value);
  if (key == "label") task.mutable_command()->add_uris()->set_value(value);
  mesos::TaskInfo* const tasks[] = {&task};
  const Launch launch{{mesos::FrameworkInfo::default_instance(), Peer::default_instance()}, tasks};

  const std::vector<Decision> failures = check_launch(entries, launch);
  for (const Decision& failure : failures)
    require(words::printable(failure.text) == failure.text, "a refusal is one harmless line");
  if (!failures.empty()) return;
  require((key + value).find('\0') == std::string::npos, "no NUL reaches an agent's argv");
  const LaunchFacts facts = read_facts(entries, launch);
  for (const HostPath& found : facts.parts.at(0).host_paths) {
    const std::string path = std::filesystem::path(found.path + '/').lexically_normal().string();
    require(path.starts_with("/data/") && !found.writes, "only the allowed paths pass");
  }
  if (key == "volume" && value.starts_with('/') && value.find(':') != std::string::npos) {
    require(!facts.parts.at(0).host_paths.empty(), "a bind mount is seen");
  }
}

}  // namespace
}  // namespace mpp::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view input = mpp::fuzz::as_text(data, size);
  const std::size_t equals = std::min(input.find('='), input.size());
  const std::string value(input.substr(std::min(equals + 1, input.size())));
  mpp::fuzz::check_path_logic(value);
  mpp::fuzz::check_mirror(value);
  mpp::fuzz::check_parameter(std::string(input.substr(0, equals)), value);
  return 0;
}
