#include "policy/rules/container.h"

#include <type_traits>

#include "policy/rules/conversion.h"
#include "policy/rules/images.h"

namespace mpp {
namespace {

// The path of the first block that holds a field unknown to the proxy.
std::optional<std::string> block_with_unknown_field(const google::protobuf::Message& block,
                                                    const std::string& path) {
  if (block.GetDescriptor() == mesos::Opaque::descriptor()) return std::nullopt;  // judged by its presence
  const google::protobuf::Reflection& reflection = *block.GetReflection();
  if (!reflection.GetUnknownFields(block).empty()) return path;
  std::vector<const google::protobuf::FieldDescriptor*> fields;
  reflection.ListFields(block, &fields);
  for (const auto* field : fields) {
    if (!field->message_type()) continue;
    for (int i = 0; i < (field->is_repeated() ? reflection.FieldSize(block, field) : 1); ++i) {
      const auto& inner = field->is_repeated() ? reflection.GetRepeatedMessage(block, field, i)
                                               : reflection.GetMessage(block, field);
      if (auto found = block_with_unknown_field(inner, path + '.' + field->name())) return found;
    }
  }
  return std::nullopt;
}

std::optional<std::string> convert_container(Conversion& conversion) {
  const mesos::ContainerInfo& container = conversion.container;
  if (const auto block = block_with_unknown_field(container, "container")) {
    return *block + " has a field that the proxy does not know";
  }
  // Docker ignores these, so they would be lost one way and take effect the other.
  if (container.linux_info().ByteSizeLong() > 0) return "linux_info has no equivalent";
  if (container.rlimit_info().ByteSizeLong() > 0) return "rlimit_info has no equivalent";
  if (container.has_tty_info()) return "tty_info has no equivalent";
  return container.type() == mesos::ContainerInfo::DOCKER ? convert_to_mesos(conversion)
                                                          : convert_to_docker(conversion);
}

void give_image(mesos::ContainerInfo& container, const std::string& name) {
  container.set_type(container.has_type() ? container.type() : mesos::ContainerInfo::MESOS);
  if (container.type() == mesos::ContainerInfo::DOCKER) return container.mutable_docker()->set_image(name);
  mesos::Image& image = *container.mutable_mesos()->mutable_image();
  image.set_type(mesos::Image::DOCKER);
  image.mutable_docker()->set_name(name);
}

// `Launched` is a TaskInfo or an ExecutorInfo. One without a container is the Mesos containerizer's.
template <typename Launched>
ContainerOutcome govern_launched(const ContainerRule& rule, const mesos::FrameworkInfo& framework,
                                 Launched& launched) {
  bool changed = false;
  if (rule.has_image() && !(launched.has_container() && has_image(launched.container()))) {
    give_image(*launched.mutable_container(), rule.image());
    changed = true;
  }
  if (!rule.allowed_images().empty() && !(launched.has_container() && has_image(launched.container()))) {
    return {.refusal = "it names no image, and only the allowed_images may run"};
  }
  if (auto refusal = image_refusal(rule, launched.container())) return {.refusal = std::move(*refusal)};

  const auto type = launched.has_container() ? launched.container().type() : mesos::ContainerInfo::MESOS;
  if (!rule.has_containerizer() || rule.containerizer() == type) return {.changed = changed};

  const std::string cannot = std::string("it cannot run under the ") +
                             (type == mesos::ContainerInfo::MESOS ? "Docker" : "Mesos") + " containerizer: ";
  if constexpr (std::is_same_v<Launched, mesos::TaskInfo>) {
    if (launched.has_check() && type == mesos::ContainerInfo::MESOS) {
      return {.refusal = cannot + "check has no equivalent"};  // the Docker executor aborts on one
    }
  }
  if (!launched.has_command()) return {.refusal = cannot + "it has no command"};
  launched.mutable_container()->set_type(type);
  Conversion conversion{rule, framework, *launched.mutable_container(), *launched.mutable_command()};
  if (const auto refusal = convert_container(conversion)) return {.refusal = cannot + *refusal};
  for (mesos::Label& label : conversion.labels) *launched.mutable_labels()->add_labels() = std::move(label);
  return {.changed = true};
}

// For a container that runs nothing of the framework's itself, and so needs no image.
ContainerOutcome check_named_images(const ContainerRule& rule, const mesos::ContainerInfo& container) {
  return {.refusal = image_refusal(rule, container).value_or("")};
}

bool forbids_task_groups(const ContainerRule& rule) {
  return rule.has_containerizer() && rule.containerizer() == mesos::ContainerInfo::DOCKER;
}

constexpr const char* kNoDockerGroups = "a task group cannot run under the Docker containerizer";

}  // namespace

ContainerOutcome govern_task(const ContainerRule& rule, const mesos::FrameworkInfo& framework,
                             mesos::TaskInfo& task) {
  // An executor may launch what its task's container names.
  if (task.has_executor() && !task.has_command()) return check_named_images(rule, task.container());
  return govern_launched(rule, framework, task);
}

ContainerOutcome govern_executor(const ContainerRule& rule, const mesos::FrameworkInfo& framework,
                                 mesos::ExecutorInfo& executor) {
  return govern_launched(rule, framework, executor);
}

ContainerOutcome govern_group_executor(const ContainerRule& rule, const mesos::FrameworkInfo& framework,
                                       mesos::ExecutorInfo& executor) {
  if (forbids_task_groups(rule)) return {.refusal = kNoDockerGroups};
  // Mesos's own executor may have neither a command nor an image.
  if (executor.type() == mesos::ExecutorInfo::DEFAULT && !executor.has_command()) {
    return check_named_images(rule, executor.container());
  }
  return govern_launched(rule, framework, executor);
}

ContainerOutcome govern_group_task(const ContainerRule& rule, const mesos::FrameworkInfo& framework,
                                   mesos::TaskInfo& task) {
  if (forbids_task_groups(rule)) return {.refusal = kNoDockerGroups};
  return govern_launched(rule, framework, task);
}

}  // namespace mpp
