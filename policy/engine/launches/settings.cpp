#include "policy/engine/launches/settings.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <type_traits>

#include "policy/mesos/commands.h"
#include "policy/mesos/repeated.h"
#include "policy/rules/docker_options.h"
#include "policy/rules/images.h"
#include "policy/rules/users.h"

namespace mpp {
namespace {

std::vector<std::string*> image_names(mesos::ContainerInfo& container) {
  std::vector<std::string*> names;
  if (container.has_docker()) names.push_back(container.mutable_docker()->mutable_image());
  if (container.mesos().image().has_docker()) {
    names.push_back(container.mutable_mesos()->mutable_image()->mutable_docker()->mutable_name());
  }
  for (mesos::Volume& volume : *container.mutable_volumes()) {
    if (volume.image().has_docker())
      names.push_back(volume.mutable_image()->mutable_docker()->mutable_name());
  }
  return names;
}

template <typename Predicate>
bool remove_docker_parameters(mesos::ContainerInfo& container, Predicate goes) {
  if (container.docker().parameters().empty()) return false;
  auto& parameters = *container.mutable_docker()->mutable_parameters();
  const int before = parameters.size();
  keep_if(parameters, [&](const mesos::Parameter& parameter) { return !goes(docker_option(parameter)); });
  return parameters.size() != before;
}

}  // namespace

std::string filled_in(std::string_view text, const Applicant& framework) {
  const auto or_empty = [](const std::string* value) { return value ? *value : ""; };
  return absl::StrReplaceAll({text.data(), text.size()}, {{"{principal}", or_empty(framework.principal())},
                                                          {"{user}", framework.info.user()},
                                                          {"{role}", or_empty(framework.role)}});
}

bool set_label(mesos::TaskInfo& task, const std::string& key, const std::string& value) {
  auto& labels = *task.mutable_labels()->mutable_labels();
  const auto has_key = [&](const mesos::Label& label) { return label.key() == key; };
  if (std::count_if(labels.begin(), labels.end(), has_key) == 1 &&
      std::find_if(labels.begin(), labels.end(), has_key)->value() == value) {
    return false;
  }
  labels.erase(std::remove_if(labels.begin(), labels.end(), has_key), labels.end());
  mesos::Label& label = *labels.Add();
  label.set_key(key);
  label.set_value(value);
  return true;
}

template <typename Launched>
Setter<Launched>::Setter(Launched& launched, const ConversionTerms& terms, const mesos::ExecutorInfo* parent,
                         bool runs)
    : launched_(launched), terms_(terms), parent_(parent), runs_(runs) {
  if (!is_docker(launched.container())) return;
  const auto options = docker_options(launched.container());
  const std::string* user = last_value(options, "user");
  asked_for_root_ = user && !user->empty() && may_be_root(*user);
}

template <typename Launched>
bool Setter<Launched>::apply(const LaunchSettings& settings) {
  bool changed = mirror_images(settings);
  if (settings.has_user()) changed |= replace_root(settings.user());
  for (const mesos::Parameter& variable : settings.variables())
    changed |= set_env(variable.key(), variable.value());
  return changed;
}

// Where two entries have a mirror for one registry, the later one's counts.
template <typename Launched>
bool Setter<Launched>::mirror_images(const LaunchSettings& settings) {
  if (settings.mirrors().empty() || !launched_.has_container()) return false;
  bool changed = false;
  const std::vector<std::string*> names = image_names(*launched_.mutable_container());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (unmirrored_.size() == i) unmirrored_.push_back(*names[i]);
    auto name = mirrored(settings.mirrors(), unmirrored_[i], terms_.revision < 2);
    if (!name) name = mirrored(settings.mirrors(), *names[i], terms_.revision < 2);
    if (!name || *name == *names[i]) continue;
    *names[i] = std::move(*name);
    changed = true;
  }
  return changed;
}

template <typename Launched>
bool Setter<Launched>::replace_root(const std::string& user) {
  if (!runs_ || asked_for_root_ || !launched_.has_command()) return false;
  mesos::CommandInfo& command = *launched_.mutable_command();
  const bool is_root = may_be_root(mesos_user(command, terms_.framework, parent_).name);
  bool changed = false;
  if (is_docker(launched_.container())) {
    const auto options = docker_options(launched_.container());
    const std::string* parameter = last_value(options, "user");
    changed = !parameter || may_be_root(*parameter);
    if (changed) {  // the agent gives the sandbox to the command's user
      if (may_be_root(command.user())) command.set_user(user);
      remove_docker_parameters(*launched_.mutable_container(),
                               [](const DockerOption& option) { return option.key == "user"; });
      add_docker_parameter(*launched_.mutable_container(), "user", command.user());
    } else if (is_root && !command.uris().empty() && terms_.revision >= 2) {  // and fetches as that user
      command.set_user(user);
      changed = true;
    }
  } else if (is_root) {
    // In a group, only the executor's user can reach a task's sandbox.
    const std::string& of_executor =
        mesos_user(mesos::CommandInfo::default_instance(), terms_.framework, parent_).name;
    command.set_user(parent_ && !may_be_root(of_executor) ? of_executor : user);
    changed = true;
  }
  for (mesos::CommandInfo* check : checks()) {
    if (!check->has_user() || !may_be_root(check->user())) continue;
    check->clear_user();  // it has the task's
    changed = true;
  }
  return changed;
}

template <typename Launched>
bool Setter<Launched>::set_env(const std::string& name, const std::string& value) {
  const auto sets_it = [&](const DockerOption& option) {
    return option.key == "env" && variable_name(option.value) == name;
  };
  bool changed =
      launched_.has_container() && remove_docker_parameters(*launched_.mutable_container(), sets_it);
  if (launched_.has_command()) changed |= set_variable(*launched_.mutable_command(), name, value);
  for (mesos::CommandInfo* check : checks()) changed |= set_variable(*check, name, value);
  return changed;
}

template <typename Launched>
std::vector<mesos::CommandInfo*> Setter<Launched>::checks() {
  std::vector<mesos::CommandInfo*> commands;
  if constexpr (std::is_same_v<Launched, mesos::TaskInfo>) {
    for (const auto& check : check_commands(launched_)) commands.push_back(&check.command);
  }
  return commands;
}

template class Setter<mesos::TaskInfo>;
template class Setter<mesos::ExecutorInfo>;

}  // namespace mpp
