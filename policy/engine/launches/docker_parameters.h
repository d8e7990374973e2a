#pragma once

// What the options of `docker run` give a container. host_files.h reads the paths in them.

#include <string>
#include <string_view>

#include "policy/engine/launches/facts.h"

namespace mpp {

// Adds the rights and the sizes that `facts.parameters` ask for. `mesos_size` is what Mesos itself tells
// Docker, before those.
void read_docker_parameters(const mesos::ContainerInfo& container, const Amounts& mesos_size,
                            PartFacts& facts);

// Whether the value of a `log-opt` names a file or a socket, which Docker's daemon would open as root.
[[nodiscard]] bool log_option_names_a_file(std::string_view option);

// As in "Docker parameter 'pid=host'".
[[nodiscard]] std::string parameter_text(std::string_view key, std::string_view value = {});

}  // namespace mpp
