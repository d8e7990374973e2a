// What an agent would read otherwise than the proxy does passes no key that looks at a container.

#include "policy/engine/launches/check.h"

namespace mpp {
namespace {

bool looks_at_containers(const Entry& entry) {
  return entry.container || !entry.tasks.max.empty() || !entry.tasks.set_env.empty();
}

void check_readable(const Entry& entry, const LaunchFacts& facts, Offences& offences) {
  const ContainerRule& rule = entry.container ? *entry.container : ContainerRule::default_instance();
  const bool any_field_may_matter = rule.forbid_privileged() || rule.forbid_root() ||
                                    rule.forbid_host_network() || rule.has_allowed_host_paths();
  for (const PartFacts& part : facts.parts) {
    if (part.odd_fields.nul)
      offences.add(part, *part.odd_fields.nul + " holds a NUL byte, where an agent would cut it off");
    if (part.odd_fields.unknown && any_field_may_matter) {
      offences.add(part, *part.odd_fields.unknown + " has a field that the proxy does not know");
    }
    for (const std::string& text : part.unreadable) offences.add(part, text);
  }
}

}  // namespace

extern constexpr LaunchCheck kReadableCheck = {"it cannot be judged", Reason::kContainer, looks_at_containers,
                                               nullptr, check_readable};

}  // namespace mpp
