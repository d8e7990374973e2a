#pragma once

// A launch, read once into plain facts. They are the same for both containerizers and for Docker's
// parameters, so that each check is written once. A `source` names the field or parameter, for a refusal.

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/engine/entry_in_force.h"
#include "policy/engine/launches/launch.h"
#include "policy/mesos/amounts.h"
#include "policy/mesos/odd_fields.h"
#include "policy/rules/docker_options.h"

namespace mpp {

// A process that runs as root, or of which the proxy cannot tell.
struct RootProcess {
  std::string source;
  bool keeps_capabilities = false;  // it is under the Mesos containerizer
  bool is_image_check = false;      // a command check that Mesos runs as root whatever the task's user
};

// Something that an ordinary container does not have.
struct Privilege {
  std::string source;
  std::string parameter = {};                  // the key of the Docker parameter that gives it, if one does
  std::optional<std::string> capability = {};  // in Mesos's spelling, if it is one
};

struct HostPath {
  std::string source;
  std::string path;  // absolute, in normal form; empty where the proxy cannot place it
  bool writes = false;
};

struct NamedImage {
  std::string source;
  std::string name;
  std::string doubt = {};  // why the name does not tell what would be pulled
};

// Why no glob can judge the image, or nothing.
[[nodiscard]] std::string doubt_about(const NamedImage& image);

// What Docker lets a container take, where that is not what Mesos counts.
struct DockerSize {
  std::string source;
  const char* resource;
  double amount;  // infinity for no bound
};

// A task or an executor.
struct PartFacts {
  std::string subject;  // "task 'a'" or "executor 'e'"; empty for a lone task
  bool is_task = false;
  const mesos::Labels* labels = nullptr;
  OddFields odd_fields;
  std::vector<std::string> unreadable;  // what Docker would refuse, or read otherwise than it seems
  std::vector<DockerOption> parameters;
  std::vector<RootProcess> roots;
  // What would make a root program on the agent run the framework's code, or open a file of its choice.
  std::vector<std::string> ways_to_root;
  // What a task of a group needs of its executor's sandbox, where that is root's and the task is not root.
  std::optional<std::string> needs_roots_sandbox;
  std::vector<Privilege> privileges;
  std::vector<HostPath> host_paths;
  std::optional<std::string> host_network;  // the source, if it has the host's network
  std::vector<NamedImage> images;
  bool runs_without_image = false;
  std::vector<DockerSize> docker_sizes;
};

struct LaunchFacts {
  std::span<const EntryInForce> entries;  // all that have changed the launch or check it
  bool group = false;
  std::vector<PartFacts> parts = {};            // the tasks, after the executor unless that runs already
  const mesos::Labels* group_labels = nullptr;  // the default executor's, which its tasks have too
  // The tasks' resources, or their `limits` where those are higher, and a new executor's.
  Amounts size = {};
};

// The facts point into both arguments.
[[nodiscard]] LaunchFacts read_facts(std::span<const EntryInForce> entries, const Launch& launch);

}  // namespace mpp
