#include "policy/engine/launches/facts.h"

#include <algorithm>
#include <cmath>

#include "policy/engine/launches/docker_parameters.h"
#include "policy/engine/launches/field_judge.h"
#include "policy/engine/launches/host_files.h"
#include "policy/engine/launches/variables.h"
#include "policy/rules/images.h"
#include "policy/rules/users.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

bool names_a_network(const mesos::ContainerInfo& container) {
  const auto& networks = container.network_infos();
  return std::ranges::any_of(networks, [](const auto& network) { return !network.name().empty(); });
}

// The master lets no default executor name a user, so it has the framework's.
bool has_root_default_executor(const Launch& launch) {
  return launch.executor && is_default_executor(*launch.executor, launch.group) &&
         may_be_root(launch.framework.info.user());
}

// Reads one task or executor: each field that is set, and then what several fields and defaults decide.
class PartReader {
 public:
  PartReader(const Launch& launch, const Part& part, PartFacts& facts)
      : launch_(launch), part_(part), container_(part.container), facts_(facts) {}

  // `size` is what Mesos gives its container.
  void read(const Amounts& size) {
    // Both containerizers' fields count whatever the type, so that nothing hangs on which an agent reads.
    judge_fields(container_, "container", part_, facts_);
    judge_fields(part_.command, "command", part_, facts_);
    for (const mesos::Resource& resource : part_.resources) {
      if (resource.has_disk()) judge_fields(resource.disk(), "resources.disk", part_, facts_);
    }
    facts_.parameters = docker_options(container_);
    read_docker_parameters(container_, size, facts_);
    read_parameter_paths(facts_);
    read_network();
    if (!part_.runs) return;
    facts_.runs_without_image = !has_image(container_);
    is_docker(container_) ? read_docker_user() : read_mesos_user();
    read_check_users();
    if (is_docker(container_)) read_missing_sizes(size);
  }

 private:
  using DockerInfo = mesos::ContainerInfo::DockerInfo;

  // Mesos passes Docker a bound only for what the task has.
  void read_missing_sizes(const Amounts& size) {
    for (const char* resource : {"cpus", "mem"}) {
      if (amount_in(size, resource) > 0) continue;
      facts_.docker_sizes.push_back({std::string("asking for no ") + resource, resource, HUGE_VAL});
    }
  }

  void read_docker_network(const std::string& source, const std::string& value, const std::string& key) {
    const auto name = parse_docker_network(value);
    if (!name) return facts_.unreadable.push_back(source + " names no network as Docker reads it");
    // "container:NAME" is whatever network that container has.
    const bool is_foreign = name->find(':') != std::string::npos;
    if (is_foreign) facts_.privileges.push_back({source + " joins another namespace", key});
    if (is_foreign || *name == "host") facts_.host_network = source;
  }

  void read_network() {
    for (const auto& [key, value] : facts_.parameters) {
      if (key == "net" || key == "network") read_docker_network(parameter_text(key, value), value, key);
    }
    if (!is_docker(container_)) {
      const bool joins_named_network =
          part_.is_nested && launch_.executor && names_a_network(launch_.executor->container());
      if (part_.runs && !names_a_network(container_) && !joins_named_network)
        facts_.host_network = "network_infos names no network";
      return;
    }
    // Mesos puts the first parameter with one of these very keys in the place of `docker.network`.
    const auto& parameters = container_.docker().parameters();
    const auto replaces = [](const mesos::Parameter& p) { return p.key() == "net" || p.key() == "network"; };
    if (std::ranges::any_of(parameters, replaces)) return;
    if (container_.docker().network() == DockerInfo::HOST) facts_.host_network = "docker.network is HOST";
    if (container_.docker().network() != DockerInfo::USER) return;
    for (const mesos::NetworkInfo& network : container_.network_infos()) {
      read_docker_network("network " + words::quote(network.name()), network.name(), "");
    }
  }

  static std::string root_text(const std::string& source, const std::string& user) {
    if (user.empty() && source == kFrameworksUser)
      return source + " may be root: the master has not confirmed it";
    return source + " is " + words::quote(user) + (user == "root" ? "" : ", which may be root");
  }

  void read_user(const std::string& source, const std::string& user) {
    if (may_be_root(user)) facts_.roots.push_back({root_text(source, user), !is_docker(container_)});
  }

  void read_docker_user() {
    if (const std::string* user = last_value(facts_.parameters, "user")) {
      read_user(parameter_text("user"), *user);
      if (names_root_group(*user))
        facts_.roots.push_back({parameter_text("user", *user) + " has root's group"});
    } else {
      facts_.roots.push_back({"it has no Docker parameter 'user', and the image's USER may be root"});
    }
    for (const auto& [key, value] : facts_.parameters) {
      if (key == "group-add" && may_be_root(value))
        facts_.roots.push_back({parameter_text(key, value) + " adds root's group"});
    }
    // Docker ignores the command's user, and the fetcher does not.
    const NamedUser fetcher = mesos_user(part_.command, launch_.framework.info, nullptr);
    if (part_.command.uris().empty() || !may_be_root(fetcher.name)) return;
    facts_.ways_to_root.push_back("the fetcher would unpack its URIs as root on the host, since " +
                                  root_text(fetcher.source, fetcher.name) +
                                  " (name another in command.user)");
  }

  void read_mesos_user() {
    const NamedUser user =
        mesos_user(part_.command, launch_.framework.info, part_.is_nested ? launch_.executor : nullptr);
    read_user(user.source, user.name);
    if (part_.is_nested && !may_be_root(user.name) && has_root_default_executor(launch_))
      facts_.needs_roots_sandbox = need_of_executors_sandbox();
  }

  // A task's sandbox lies inside its executor's, which has mode 0750. Only an image mounts it elsewhere.
  std::optional<std::string> need_of_executors_sandbox() const {
    if (!part_.command.uris().empty()) return "fetch its URIs";
    const auto writes = [](const mesos::Volume& volume) { return volume.mode() == mesos::Volume::RW; };
    const auto is_shared = [&](const mesos::Volume& volume) {
      return writes(volume) &&
             volume.source().sandbox_path().type() == mesos::Volume::Source::SandboxPath::PARENT;
    };
    const auto is_persistent = [&](const mesos::Resource& resource) {
      return resource.disk().has_volume() && writes(resource.disk().volume());
    };
    if (std::ranges::any_of(container_.volumes(), is_shared) ||
        std::ranges::any_of(part_.resources, is_persistent)) {
      return "write its volumes";
    }
    // It can still write where it starts, and an executor that took such tasks goes on taking them.
    if (!has_image(container_) && !launch_.executor_runs) return "reach its sandbox by its path";
    return std::nullopt;
  }

  void read_check_users() {
    // Mesos's own executor starts these, and it is root for a task with an image.
    const bool executor_is_root = !part_.is_nested && !is_docker(container_) && has_image(container_);
    for (const auto& [field, command] : part_.checks) {
      if (executor_is_root) {
        facts_.roots.push_back({"Mesos runs the command of its " + std::string(field) +
                                    " as root, which allow_root_checks: true allows",
                                true, true});
      } else if (command.has_user()) {
        read_user("the user of its " + std::string(field), command.user());
      }
    }
  }

  const Launch& launch_;
  const Part& part_;
  const mesos::ContainerInfo& container_;
  PartFacts& facts_;
};

// Saturates, so that no launch can make the sum overflow.
void add_size(Amounts& total, const std::string& name, Milli amount) {
  total[name] = to_milli(from_milli(total[name] + amount));
}

// Revocable resources count too. The master refuses a negative amount.
Amounts size_of_all(const Resources& resources) {
  Amounts size;
  for (const mesos::Resource& resource : resources)
    add_size(size, resource.name(), std::max<Milli>(size_of(resource), 0));
  return size;
}

// Mesos makes a limit unsigned, so a negative one is no bound, and neither is one that is no number.
void add_task_size(Amounts& total, const mesos::TaskInfo& task) {
  Amounts size = size_of_all(task.resources());
  for (const auto& [name, limit] : task.limits())
    size[name] = std::max(size[name], to_milli(limit.value() >= 0 ? limit.value() : HUGE_VAL));
  for (const auto& [name, amount] : size) add_size(total, name, amount);
}

// Its container holds its tasks too, so `facts.size` must be complete.
PartFacts read_executor(const Launch& launch, const LaunchFacts& facts) {
  const mesos::ExecutorInfo& executor = *launch.executor;
  PartFacts read{.subject = "executor " + words::quote(executor.executor_id().value()),
                 .labels = &executor.labels()};
  const Part part{.entries = facts.entries,
                  .container = executor.container(),
                  .command = executor.command(),
                  .resources = executor.resources(),
                  .runs = !is_default_executor(executor, launch.group),
                  .is_root_default_executor = has_root_default_executor(launch),
                  .agent_quotes_nothing = launch.agent_has(MasterAbilities::Defect::kAgentQuotesNothing)};
  PartReader(launch, part, read).read(facts.size);
  judge_fields(executor.executor_id(), "executor_id", part, read);
  return read;
}

PartFacts read_task(const Launch& launch, const mesos::TaskInfo& task, const LaunchFacts& facts) {
  PartFacts read{.subject = launch.group ? "task " + words::quote(task.name()) : "",
                 .is_task = true,
                 .labels = &task.labels()};
  Part part{.entries = facts.entries,
            .container = task.container(),
            .command = task.command(),
            .resources = task.resources(),
            .checks = check_commands(task),
            .runs = !is_handed_over(task, launch.group),
            .is_nested = launch.group,
            .agent_quotes_nothing = launch.agent_has(MasterAbilities::Defect::kAgentQuotesNothing)};
  if (part.runs && !part.is_nested) part.given_variables = programs_given_variables(task);
  // Docker runs no task of a group, so the launch's size is that of a Docker task.
  PartReader(launch, part, read).read(facts.size);
  judge_fields(task.task_id(), "task_id", part, read);
  judge_fields(launch.framework.info.id(), "framework_id", part, read);
  if (task.has_health_check()) judge_fields(task.health_check(), "health_check", part, read);
  if (task.has_check()) judge_fields(task.check(), "check", part, read);
  return read;
}

}  // namespace

std::string doubt_about(const NamedImage& image) {
  if (!image.doubt.empty()) return image.source + ' ' + image.doubt;
  if (is_image_name(image.name)) return "";
  return image.source + ' ' + words::quote(image.name) + " is not a valid image name";
}

LaunchFacts read_facts(std::span<const EntryInForce> entries, const Launch& launch) {
  LaunchFacts facts{.entries = entries, .group = launch.group};
  const bool starts_executor = launch.executor && !launch.executor_runs;
  if (launch.executor && is_default_executor(*launch.executor, launch.group))
    facts.group_labels = &launch.executor->labels();
  if (starts_executor) facts.size = size_of_all(launch.executor->resources());
  for (const mesos::TaskInfo* task : launch.tasks) add_task_size(facts.size, *task);

  if (starts_executor) facts.parts.push_back(read_executor(launch, facts));
  for (const mesos::TaskInfo* task : launch.tasks) facts.parts.push_back(read_task(launch, *task, facts));
  return facts;
}

}  // namespace mpp
