#include <algorithm>

#include "policy/rules/conversion_steps.h"
#include "policy/rules/docker_options.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// To Mesos, `value` is the program and `arguments` start with its own name.
void drop_own_name(mesos::CommandInfo& command) {
  if (!command.arguments().empty()) command.mutable_arguments()->DeleteSubrange(0, 1);
}

class ToDocker {
 public:
  explicit ToDocker(Conversion& conversion) : conversion_(conversion), container_(conversion.container) {}

  std::optional<std::string> run() {
    if (container_.has_docker()) return "docker is set in a container of type MESOS, where it has no effect";
    for (const auto step : {&ToDocker::image, &ToDocker::network, &ToDocker::volumes, &ToDocker::command,
                            &ToDocker::resources}) {
      if (auto refusal = (this->*step)()) return refusal;
    }
    // `docker exec` runs `value` with all of `arguments`.
    for (const auto& check : conversion_.checks) {
      if (!check.command.shell()) drop_own_name(check.command);
    }
    if (conversion_.named_no_image && conversion_.terms.revision >= 1) start_in_sandbox();
    const ContainerRule& rule = conversion_.terms.rule;
    // Beside `forbid: [root]` the rule's user gets the sandbox too.
    if (rule.forbid_root() && rule.has_user() && !conversion_.command.has_user())
      conversion_.command.set_user(rule.user());
    // Docker would otherwise run it as the image's USER.
    const std::string& user = conversion_.command.has_user() ? conversion_.command.user()
                              : rule.has_user()              ? rule.user()
                                                             : conversion_.terms.framework.user();
    if (!user.empty()) add_docker_parameter(container_, "user", user);
    container_.set_type(mesos::ContainerInfo::DOCKER);
    container_.clear_mesos();
    return std::nullopt;
  }

 private:
  using DockerInfo = mesos::ContainerInfo::DockerInfo;
  using Source = mesos::Volume::Source;

  DockerInfo& docker() { return *container_.mutable_docker(); }

  std::optional<std::string> resources() {
    if (conversion_.terms.revision < 1) return std::nullopt;
    for (const mesos::Resource& resource : conversion_.resources) {
      if (resource.name() == "gpus" && size_of(resource) > 0) return "Mesos gives a Docker container no gpus";
      if (conversion_.executor && is_volume(resource))
        return "a custom executor gets no persistent volume there";
    }
    return std::nullopt;
  }

  // Without an image it started in its sandbox, and Docker starts it in the image's WORKDIR or in "/".
  // `workdir` can name only the sandbox's default place, and a shell can ask where it is on this agent.
  void start_in_sandbox() {
    add_docker_parameter(container_, "workdir", "/mnt/mesos/sandbox");
    const auto enter = [](mesos::CommandInfo& command) {
      if (command.shell() && command.has_value())
        command.set_value("cd \"$MESOS_SANDBOX\" || exit; " + command.value());
    };
    enter(conversion_.command);
    for (const auto& check : conversion_.checks) enter(check.command);
  }

  std::optional<std::string> image() {
    const mesos::Image& image = container_.mesos().image();
    if (container_.mesos().has_image() && (image.type() != mesos::Image::DOCKER || image.has_appc())) {
      return "mesos.image is an APPC image";
    }
    if (image.docker().name().empty()) return "it names no image, and neither does the rule";
    if (image.docker().has_credential()) return "mesos.image.docker.credential has no equivalent";
    if (image.docker().has_config()) return "mesos.image.docker.config has no equivalent";
    docker().set_image(image.docker().name());
    if (image.has_cached()) docker().set_force_pull_image(!image.cached());
    return std::nullopt;
  }

  std::optional<std::string> network() {
    auto& networks = *container_.mutable_network_infos();
    for (const mesos::NetworkInfo& network : networks) {
      if (!network.labels().labels().empty()) return "network_infos.labels have no equivalent";
      if (!network.groups().empty()) return "network_infos.groups have no equivalent";
      for (const auto& address : network.ip_addresses()) {
        if (!address.has_ip_address() && address.protocol() == mesos::NetworkInfo::IPv4) continue;
        return "network_infos.ip_addresses have no equivalent";
      }
      if (!network.has_name() && !network.port_mappings().empty()) {
        return "network_infos.port_mappings do not work on the host's network";
      }
    }
    if (std::ranges::none_of(networks, [](const auto& network) { return network.has_name(); })) {
      if (container_.has_hostname()) return "hostname does not work on the host's network";
      return std::nullopt;
    }
    if (networks.size() > 1) return "network_infos has several networks, and Docker joins one";
    for (const auto& mapping : networks[0].port_mappings()) {
      docker().add_port_mappings()->ParseFromString(mapping.SerializeAsString());  // the same fields
    }
    networks[0].clear_port_mappings();
    if (conversion_.terms.rule.has_bridge_network() &&
        networks[0].name() == conversion_.terms.rule.bridge_network()) {
      docker().set_network(DockerInfo::BRIDGE);
      networks.Clear();
    } else if (is_docker_network_mode(networks[0].name())) {
      return "network_infos names " + words::quote(networks[0].name()) +
             ", which means something else to Docker";
    } else {
      docker().set_network(DockerInfo::USER);
    }
    return std::nullopt;
  }

  std::optional<std::string> volumes() {
    for (mesos::Volume& volume : *container_.mutable_volumes()) {
      if (auto refusal = convert(volume)) return "volume " + words::quote(volume.container_path()) + *refusal;
    }
    return std::nullopt;
  }

  std::optional<std::string> convert(mesos::Volume& volume) {
    if (volume.has_image()) return " is an image, which Docker does not mount";
    if (volume.source().type() == Source::HOST_PATH) {
      const Source::HostPath& source = volume.source().host_path();
      if (source.mount_propagation().mode() != mesos::MountPropagation::UNKNOWN) {
        return " has mount_propagation, which has no equivalent";
      }
      if (!source.path().starts_with('/') || volume.has_host_path())
        return " has no single absolute host path";
      volume.set_host_path(source.path());
      volume.clear_source();
    } else if (volume.source().type() == Source::DOCKER_VOLUME) {
      const Source::DockerVolume& source = volume.source().docker_volume();
      if (!source.driver_options().parameter().empty())
        return " has driver_options, which have no equivalent";
      if (source.name().find_first_of("/:") != std::string::npos)
        return " has a name that Docker takes for a path";
      if (driver_.value_or(source.driver()) != source.driver()) return " needs a second volume driver";
      driver_ = source.driver();
    } else if (volume.has_source()) {
      return " has a source of type " + Source::Type_Name(volume.source().type()) +
             ", which has no equivalent";
    }
    if (volume.has_host_path() && !volume.host_path().starts_with('/') &&
        !volume.container_path().starts_with('/')) {
      return " has a relative host_path and a relative container_path, which Docker refuses";
    }
    if ((volume.host_path() + volume.container_path()).find(':') != std::string::npos) {
      return " has a colon in a path, where Docker would split it";
    }
    return std::nullopt;
  }

  std::optional<std::string> command() {
    mesos::CommandInfo& command = conversion_.command;
    for (const auto& variable : command.environment().variables()) {
      if (variable.type() != mesos::Environment::Variable::SECRET) continue;
      return "environment variable " + words::quote(variable.name()) +
             " is a secret, which has no equivalent";
    }
    if (command.shell() || (!command.has_value() && command.arguments().empty())) return std::nullopt;
    if (command.value().empty()) {
      return "command.arguments without command.value run differently depending on the image's ENTRYPOINT";
    }
    add_docker_parameter(container_, "entrypoint", command.value());
    command.clear_value();
    drop_own_name(command);
    return std::nullopt;
  }

  Conversion& conversion_;
  mesos::ContainerInfo& container_;
  std::optional<std::string> driver_;
};

}  // namespace

bool is_docker_network_mode(std::string_view name) {
  return name.empty() || name == "host" || name == "none" || name == "bridge" || name == "default" ||
         name.find_first_of(":=") != std::string_view::npos;
}

std::optional<std::string> convert_to_docker(Conversion& conversion) { return ToDocker(conversion).run(); }

}  // namespace mpp
