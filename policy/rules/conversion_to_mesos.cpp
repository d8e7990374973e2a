#include <algorithm>
#include <map>
#include <set>

#include "policy/mesos/repeated.h"
#include "policy/mesos/resources.h"
#include "policy/rules/conversion_steps.h"
#include "policy/rules/docker_options.h"
#include "policy/rules/pattern.h"
#include "policy/rules/users.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// Docker passes on `value` and `arguments` alike. This puts them all in `arguments`.
void join_arguments(mesos::CommandInfo& command, const std::string& first = {}) {
  google::protobuf::RepeatedPtrField<std::string> argv;
  if (!first.empty()) *argv.Add() = first;
  if (command.has_value()) *argv.Add() = command.value();
  argv.MergeFrom(command.arguments());
  command.clear_value();
  *command.mutable_arguments() = std::move(argv);
}

// To Mesos, `value` is the program and `arguments` start with its own name.
void run_first_argument(mesos::CommandInfo& command) {
  if (!command.arguments().empty()) command.set_value(command.arguments(0));
}

// Docker pulls with the sandbox as its HOME, so a fetched login is used.
bool is_docker_login(const mesos::CommandInfo::URI& uri) {
  const std::string& name = uri.has_output_file() ? uri.output_file() : uri.value();
  return glob_matches("*docker.tar.gz*", name) || name.ends_with("docker.tgz") ||
         name.ends_with(".dockercfg") || name.ends_with(".docker/config.json");
}

class ToMesos {
 public:
  explicit ToMesos(Conversion& conversion)
      : conversion_(conversion), container_(conversion.container), docker_(container_.docker()) {}

  std::optional<std::string> run() {
    if (container_.mesos().has_image()) return "mesos.image is set beside docker.image";
    if (docker_.image().empty()) return "docker.image is empty";
    if (docker_.privileged()) return "docker.privileged has no equivalent";
    for (const auto step :
         {&ToMesos::parameters, &ToMesos::network, &ToMesos::volumes, &ToMesos::command, &ToMesos::user}) {
      if (auto refusal = (this->*step)()) return refusal;
    }
    for (const auto& check : conversion_.checks) {
      if (check.command.shell()) continue;
      join_arguments(check.command);
      run_first_argument(check.command);
    }
    if (const auto& uris = conversion_.command.uris(); std::ranges::any_of(uris, is_docker_login)) {
      conversion_.notes.emplace_back(
          "it fetches a Docker login, such as docker.tar.gz, which the Mesos containerizer does not "
          "use; a private image needs the agent's --docker_config");
    }
    mesos::Image& image = *container_.mutable_mesos()->mutable_image();
    image.set_type(mesos::Image::DOCKER);
    image.mutable_docker()->set_name(docker_.image());
    if (docker_.has_force_pull_image()) image.set_cached(!docker_.force_pull_image());
    container_.set_type(mesos::ContainerInfo::MESOS);
    container_.clear_docker();
    return std::nullopt;
  }

 private:
  using DockerInfo = mesos::ContainerInfo::DockerInfo;

  // Where an option is repeated, Docker takes the last.
  std::optional<std::string> parameters() {
    std::vector<std::string> variables;
    for (const auto& [key, value] : docker_options(container_)) {
      if (key == "user") {
        user_ = value;
      } else if (key == "entrypoint" && !conversion_.command.shell()) {
        entrypoint_ = value;
      } else if (key == "env") {
        variables.push_back(value);
      } else if (key == "label") {
        if (auto refusal = add_label(value)) return refusal;
      } else if (!some_glob_matches(conversion_.terms.rule.ignore_parameters(), key)) {
        return "Docker parameter " + words::quote(key) +
               " has no equivalent; the rule's ignore_parameters can drop it";
      }
    }
    return variables.empty() ? std::nullopt : add_variables(variables);
  }

  std::optional<std::string> add_label(const std::string& text) {
    if (text.starts_with(kProxyLabelPrefix)) {
      return "Docker label " + words::quote(text) + " has a prefix that belongs to the proxy";
    }
    const std::size_t equals = text.find('=');
    mesos::Label& label = conversion_.labels.emplace_back();
    label.set_key(text.substr(0, equals));
    if (equals != std::string::npos) label.set_value(text.substr(equals + 1));
    return std::nullopt;
  }

  // They come after the command's own variables on Docker's command line, and so replace them.
  std::optional<std::string> add_variables(const std::vector<std::string>& texts) {
    std::map<std::string_view, std::string_view> values;
    for (const std::string_view text : texts) {
      const std::string_view name = variable_name(text);
      if (name.empty() || name == text) {
        return "Docker parameter 'env' is " + words::quote(name) + ", and only NAME=VALUE has an equivalent";
      }
      values[name] = text.substr(name.size() + 1);
    }
    auto& variables = *conversion_.command.mutable_environment()->mutable_variables();
    keep_if(variables,
            [&](const auto& variable) { return !values.contains(variable_name(variable.name())); });
    for (const auto& [name, value] : values) {
      auto& variable = *variables.Add();
      variable.set_name(std::string(name));
      variable.set_value(std::string(value));
    }
    return std::nullopt;
  }

  std::optional<std::string> network() {
    auto& networks = *container_.mutable_network_infos();
    const bool named = std::ranges::any_of(networks, [](const auto& n) { return n.has_name(); });
    if (docker_.network() == DockerInfo::NONE) return "docker.network NONE has no equivalent";
    if (docker_.network() == DockerInfo::HOST) {
      if (!docker_.port_mappings().empty()) return "docker.port_mappings do not work on the HOST network";
      if (container_.has_hostname()) return "hostname does not work on the HOST network";
      if (named) return "network_infos names a network, and docker.network is HOST";
      return std::nullopt;
    }
    if (networks.size() > 1) return "network_infos has several networks, and Docker joins one";
    if (docker_.network() == DockerInfo::BRIDGE) {
      const std::string& bridge = conversion_.terms.rule.bridge_network();
      if (bridge.empty())
        return "docker.network BRIDGE has no equivalent unless the rule has a bridge_network";
      if (named && networks[0].name() != bridge)
        return "network_infos names a network, and docker.network is BRIDGE";
      (networks.empty() ? *networks.Add() : networks[0]).set_name(bridge);
    } else if (!named) {
      return "docker.network is USER, and network_infos names no network";
    } else if (is_docker_network_mode(networks[0].name())) {
      return "network_infos names " + words::quote(networks[0].name()) + ", which is a mode of Docker's own";
    }
    add_port_mappings(networks[0]);
    return std::nullopt;
  }

  void add_port_mappings(mesos::NetworkInfo& network) const {
    // A scheduler may state its mappings in both places.
    std::set<std::string> present;
    for (const auto& mapping : network.port_mappings()) present.insert(mapping.SerializeAsString());
    for (const auto& mapping : docker_.port_mappings()) {
      const std::string bytes = mapping.SerializeAsString();  // the two messages have the same fields
      if (present.insert(bytes).second) network.add_port_mappings()->ParseFromString(bytes);
    }
  }

  std::optional<std::string> volumes() {
    bool driver_used = false;
    for (mesos::Volume& volume : *container_.mutable_volumes()) {
      const std::string name = "volume " + words::quote(volume.container_path());
      if (volume.has_image()) return name + " is an image, which Docker does not mount";
      if (volume.has_source() && volume.source().type() != mesos::Volume::Source::DOCKER_VOLUME) {
        return name + " has a source that Docker ignores and Mesos would mount";
      }
      if (!docker_.has_volume_driver()) {
        if (!volume.has_source() || volume.source().docker_volume().has_driver()) continue;
        return name + " names no driver, and Mesos has no default one";
      }
      // With a driver, Docker takes a relative host path for the name of a volume.
      if (volume.has_host_path() && !volume.host_path().starts_with('/')) {
        volume.mutable_source()->set_type(mesos::Volume::Source::DOCKER_VOLUME);
        volume.mutable_source()->mutable_docker_volume()->set_name(volume.host_path());
        volume.clear_host_path();
      }
      if (!volume.source().has_docker_volume()) continue;
      auto& source = *volume.mutable_source()->mutable_docker_volume();
      if (source.has_driver() && source.driver() != docker_.volume_driver()) {
        return name + " has another driver than docker.volume_driver";
      }
      source.set_driver(docker_.volume_driver());
      driver_used = true;
    }
    if (docker_.has_volume_driver() && !driver_used) {
      return "docker.volume_driver has no equivalent without a named volume";
    }
    return std::nullopt;
  }

  std::optional<std::string> command() {
    mesos::CommandInfo& command = conversion_.command;
    if (command.shell()) return std::nullopt;
    const std::string field = command.has_value() ? "command.value" : "command.arguments";
    join_arguments(command, entrypoint_.value_or(""));
    if (entrypoint_) {  // an empty one sets the image's ENTRYPOINT and CMD aside
      if (command.arguments().empty())
        return "Docker parameter 'entrypoint' is empty, and there is no command";
      run_first_argument(command);
      return std::nullopt;
    }
    // Both put arguments after an ENTRYPOINT. Without one Docker runs the first, and a program's name
    // starts with no dash.
    if (command.arguments().empty() || command.arguments(0).starts_with('-') ||
        conversion_.terms.rule.assume_entrypoint()) {
      return std::nullopt;
    }
    return field +
           " without a shell runs differently depending on the image's ENTRYPOINT; use a shell command, "
           "name the program in the parameter 'entrypoint', or give the rule assume_entrypoint: true";
  }

  // Docker ignores `command.user` and the framework's user, and Mesos ignores the image's USER.
  std::optional<std::string> user() {
    mesos::CommandInfo& command = conversion_.command;
    const auto is_root = [](const std::string& name) { return name.empty() || name == "root"; };
    if (!user_.empty()) {
      if (!is_user_name(user_)) {
        return "Docker parameter 'user' is " + words::quote(user_) + ", and Mesos takes only a user's name";
      }
      command.set_user(user_);
    } else if (conversion_.terms.rule.has_user()) {
      if (is_root(command.user())) command.set_user(conversion_.terms.rule.user());
    } else if (conversion_.terms.root_is_replaced) {
      return std::nullopt;
    } else if (command.user().empty() && is_root(conversion_.terms.framework.user())) {
      return "it would run as root, the framework's user, and no longer as the image's USER; name a user in "
             "the task or in the rule";
    } else if (!command.user().empty() && may_be_root(command.user()) && conversion_.terms.revision >= 1) {
      return "it would run as root, the command.user that Docker ignores, and no longer as the image's USER; "
             "name "
             "another user in the task or in the rule";
    }
    return std::nullopt;
  }

  Conversion& conversion_;
  mesos::ContainerInfo& container_;
  const DockerInfo& docker_;
  std::string user_;
  std::optional<std::string> entrypoint_;
};

}  // namespace

std::optional<std::string> convert_to_mesos(Conversion& conversion) { return ToMesos(conversion).run(); }

}  // namespace mpp
