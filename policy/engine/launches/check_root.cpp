// `container.forbid: [root]`: nothing that runs as root, or of which the proxy cannot tell.

#include "policy/engine/launches/check.h"

namespace mpp {
namespace {

bool forbids_root(const Entry& entry) { return entry.container && entry.container->forbid_root(); }

std::string describe_root(const Entry&) { return "forbids root"; }

void check_root(const Entry& entry, const LaunchFacts& facts, Offences& offences) {
  for (const PartFacts& part : facts.parts) {
    for (const RootProcess& root : part.roots) {
      if (!root.is_image_check || !entry.container->allow_root_checks()) offences.add(part, root.source);
    }
    if (part.needs_roots_sandbox) {
      offences.add(
          part,
          "it could not " + *part.needs_roots_sandbox +
              ", since the group's default executor and its sandbox belong to root, the framework's user "
              "(run the framework as the tasks' user, as with Marathon's --mesos_user=" +
              (entry.container->has_user() ? entry.container->user() : "NAME") + ")");
    }
    if (entry.container->forbid_privileged()) continue;  // that check names the rest
    for (const std::string& way : part.ways_to_root) offences.add(part, way);
  }
}

}  // namespace

extern constexpr LaunchCheck kRootCheck = {"forbid: root", Reason::kContainer, forbids_root, describe_root,
                                           check_root};

}  // namespace mpp
