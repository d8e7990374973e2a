#pragma once

// A container's Docker parameters, as Docker's client reads them. Mesos puts each at the end of the
// options of `docker run`, as "--key=value".

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "policy/mesos/common.pb.h"

namespace mpp {

struct DockerOption {
  std::string key;  // up to the first '=', which may stand in the parameter's key
  std::string value;
};

[[nodiscard]] DockerOption docker_option(const mesos::Parameter& parameter);
[[nodiscard]] std::vector<DockerOption> docker_options(const mesos::ContainerInfo& container);
void add_docker_parameter(mesos::ContainerInfo& container, const std::string& key, const std::string& value);

// Of an option that takes one value, the last counts. Null if there is none.
[[nodiscard]] const std::string* last_value(const std::vector<DockerOption>& options, std::string_view key);

// False for what cannot be the name of a long option, such as "", "-v", "v" and "Volume".
[[nodiscard]] bool is_option_key(std::string_view key);
// The spellings of false that Docker takes for a switch.
[[nodiscard]] bool is_docker_false(std::string_view value);

using DriverOptions = std::vector<std::pair<std::string, std::string>>;

struct DockerMount {
  enum class Type { kBind, kVolume, kTmpfs, kImage };

  Type type = Type::kVolume;
  std::string source = {};  // empty for a volume without a name
  std::string target = {};
  bool read_only = false;
  bool propagates = false;  // what is mounted below it appears on the host
  DriverOptions driver_options = {};
};

// Each gives nothing for a value that Docker refuses, or that its versions read differently.

// The value of `volume`: "[source:]target[:flags]".
[[nodiscard]] std::optional<DockerMount> parse_docker_volume(std::string_view value);
// The value of `mount`: "type=bind,source=/a,target=/b", a line of CSV.
[[nodiscard]] std::optional<DockerMount> parse_docker_mount(std::string_view value);
// The network that the value of `net` or `network` names: "host", or "name=host,alias=a".
[[nodiscard]] std::optional<std::string> parse_docker_network(std::string_view value);

}  // namespace mpp
