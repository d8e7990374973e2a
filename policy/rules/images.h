#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/mesos/common.pb.h"
#include "policy/mesos/record.pb.h"

namespace mpp {

// Whether the container, under its own type, would run in an image.
[[nodiscard]] bool has_image(const mesos::ContainerInfo& container);

// False for text that `docker run` or a puller could take for an option or a path.
[[nodiscard]] bool is_image_name(std::string_view name);

// Among `allowed_images`, it allows a task with no image.
inline constexpr std::string_view kNoImage = "none";

// Whether Docker takes this first part of an image's name for a registry.
[[nodiscard]] bool is_registry(std::string_view part);
// In lower case, and "docker.io" for each name of Docker Hub.
[[nodiscard]] std::string normal_registry(std::string_view registry);

// Whether one of `allowed_images` matches the name, or there are none.
[[nodiscard]] bool image_allowed(const ContainerRule& rule, std::string_view name);

using Mirrors = google::protobuf::Map<std::string, std::string>;

// The name at its registry's mirror, completed as Docker does but with no tag added; or nothing. A name that
// lies in that mirror already stays as it is, unless `nests` is set.
[[nodiscard]] std::optional<std::string> mirrored(const Mirrors& mirrors, std::string_view name,
                                                  bool nests = false);
// The names of which this is the mirrored one.
[[nodiscard]] std::vector<std::string> unmirrored(const Mirrors& mirrors, std::string_view name);

// The one of `denied_images` that matches some spelling of the name, or null.
[[nodiscard]] const std::string* denying_glob(const ContainerRule& rule, std::string_view name);

}  // namespace mpp
