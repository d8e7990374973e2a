// `container.allowed_host_paths`.

#include "policy/engine/launches/check.h"
#include "policy/rules/paths.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

bool limits_host_paths(const Entry& entry) {
  return entry.container && entry.container->has_allowed_host_paths();
}

std::string describe_host_paths(const Entry& entry) {
  const ContainerRule::HostPaths& allowed = entry.container->allowed_host_paths();
  std::vector<std::string> paths(allowed.writable().begin(), allowed.writable().end());
  for (const std::string& path : allowed.readable()) paths.push_back(path + ":ro");
  return paths.empty() ? "allows no host path" : "allows only the host paths " + words::some_of(paths);
}

void check_host_paths(const Entry& entry, const LaunchFacts& facts, Offences& offences) {
  const ContainerRule::HostPaths& allowed = entry.container->allowed_host_paths();
  for (const PartFacts& part : facts.parts) {
    for (const auto& [source, path, writes] : part.host_paths) {
      if (path.empty()) {
        offences.add(part, source + " may lead to any host path");
      } else if (!path_allowed(allowed, path, writes)) {
        offences.add(part,
                     source + " names " + words::quote(path) +
                         (path_allowed(allowed, path, false) ? ", which may only be read, wholly or in part"
                                                             : ", which is not among them"));
      }
    }
  }
}

}  // namespace

extern constexpr LaunchCheck kHostPathsCheck = {"allowed_host_paths", Reason::kContainer, limits_host_paths,
                                                describe_host_paths, check_host_paths};

}  // namespace mpp
