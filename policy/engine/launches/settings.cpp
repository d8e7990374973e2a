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

// False if the launch is unusable by now.
bool note_conversion(Converted converted, Edits& edits) {
  if (edits.refusal.empty()) edits.refusal = std::move(converted.refusal);
  if (converted.changed) edits.by.insert(0);
  edits.notes.insert(edits.notes.end(), converted.notes.begin(), converted.notes.end());
  return edits.refusal.empty();
}

// `Launched` is a TaskInfo or an ExecutorInfo.
template <typename Launched>
class Setter {
 public:
  // It is made before the conversion, to see the Docker parameters that the framework itself gave.
  // `runs` is false for a task that a custom executor takes.
  Setter(Launched& launched, const ConversionTerms& terms, const mesos::ExecutorInfo* parent, bool runs)
      : launched_(launched), terms_(terms), parent_(parent), runs_(runs) {
    if (!is_docker(launched.container())) return;
    const auto options = docker_options(launched.container());
    const std::string* user = last_value(options, "user");
    asked_for_root_ = user && !user->empty() && may_be_root(*user);
  }

  void apply(const AllSettings& all, Edits& edits) {
    for (int index = 0; index < all.size(); ++index) {
      const LaunchSettings& settings = all[index];
      bool changed = mirror_images(settings);
      if (settings.has_user()) changed |= replace_root(settings.user());
      for (const mesos::Parameter& variable : settings.variables())
        changed |= set_env(variable.key(), variable.value());
      if (changed) edits.by.insert(static_cast<std::size_t>(index));
    }
  }

 private:
  // Where two entries have a mirror for one registry, the later one's counts.
  bool mirror_images(const LaunchSettings& settings) {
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

  bool replace_root(const std::string& user) {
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

  bool set_env(const std::string& name, const std::string& value) {
    const auto sets_it = [&](const DockerOption& option) {
      return option.key == "env" && variable_name(option.value) == name;
    };
    bool changed =
        launched_.has_container() && remove_docker_parameters(*launched_.mutable_container(), sets_it);
    if (launched_.has_command()) changed |= set_variable(*launched_.mutable_command(), name, value);
    for (mesos::CommandInfo* check : checks()) changed |= set_variable(*check, name, value);
    return changed;
  }

  std::vector<mesos::CommandInfo*> checks() {
    std::vector<mesos::CommandInfo*> commands;
    if constexpr (std::is_same_v<Launched, mesos::TaskInfo>) {
      for (const auto& check : check_commands(launched_)) commands.push_back(&check.command);
    }
    return commands;
  }

  Launched& launched_;
  const ConversionTerms& terms_;
  const mesos::ExecutorInfo* parent_;
  bool runs_;
  bool asked_for_root_ = false;
  std::vector<std::string> unmirrored_;
};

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
  if (std::ranges::count_if(labels, has_key) == 1 && std::ranges::find_if(labels, has_key)->value() == value)
    return false;
  labels.erase(std::remove_if(labels.begin(), labels.end(), has_key), labels.end());
  mesos::Label& label = *labels.Add();
  label.set_key(key);
  label.set_value(value);
  return true;
}

void edit_task(mesos::TaskInfo& task, const mesos::ExecutorInfo* parent, const ConversionTerms& terms,
               const AllSettings& settings, Edits& edits) {
  Setter setter(task, terms, parent, !is_handed_over(task, terms.group));
  if (note_conversion(convert_task(terms, task), edits)) setter.apply(settings, edits);
}

void edit_executor(mesos::ExecutorInfo& executor, const ConversionTerms& terms, const AllSettings& settings,
                   Edits& edits) {
  Setter setter(executor, terms, nullptr, true);
  if (note_conversion(convert_executor(terms, executor), edits) &&
      !is_default_executor(executor, terms.group))
    setter.apply(settings, edits);
}

}  // namespace mpp
