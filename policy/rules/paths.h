#pragma once

// Paths as text. Nothing here knows of symbolic links.

#include <string>
#include <string_view>

#include "policy/mesos/record.pb.h"

namespace mpp {

// Without empty parts, "." and a final slash, and with ".." resolved. A relative path keeps the ".."
// that lead out of its start, and is "." if nothing is left of it.
[[nodiscard]] std::string normal_path(std::string_view path);

// Whether the path, put after a folder's name and a slash as Mesos does, leads out of that folder.
[[nodiscard]] bool climbs_out(std::string_view path);

// Whether a glob allows this absolute path in normal form. "/data/*" allows "/data" too.
// The most specific glob decides on writing, also for what lies below the path, which a mount brings along.
[[nodiscard]] bool path_allowed(const ContainerRule::HostPaths& allowed, std::string_view path, bool writes);

}  // namespace mpp
