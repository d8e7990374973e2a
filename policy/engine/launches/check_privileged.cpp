// `container.forbid: [privileged]`: nothing that gives more than an ordinary container has.

#include "policy/engine/launches/check.h"
#include "policy/rules/pattern.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

bool forbids_privileged(const Entry& entry) {
  return entry.container && entry.container->forbid_privileged();
}

std::string describe_privileged(const Entry& entry) {
  const auto& allowed = entry.container->allowed_capabilities();
  if (allowed.empty()) return "forbids privileged";
  return "forbids privileged (but for " + words::some_of(allowed) + ')';
}

bool lets_by(const ContainerRule& rule, const Privilege& privilege) {
  if (privilege.capability) {
    const auto& allowed = rule.allowed_capabilities();
    if (!allowed.empty()) return std::ranges::count(allowed, *privilege.capability) > 0;
    if (*privilege.capability == "ALL") return false;
  }
  return !privilege.parameter.empty() && some_glob_matches(rule.allowed_parameters(), privilege.parameter);
}

void check_privileged(const Entry& entry, const LaunchFacts& facts, Offences& offences) {
  const ContainerRule& rule = *entry.container;
  for (const PartFacts& part : facts.parts) {
    for (const Privilege& privilege : part.privileges) {
      if (lets_by(rule, privilege)) continue;
      offences.add(part,
                   privilege.source + (privilege.capability ? " is not among the allowed_capabilities" : ""));
    }
    for (const std::string& way : part.ways_to_root) offences.add(part, way);
    for (const RootProcess& root : part.roots) {
      if (!root.keeps_capabilities || (root.is_image_check && rule.allow_root_checks())) continue;
      offences.add(part, root.source + ", and root keeps its capabilities under the Mesos containerizer");
    }
  }
}

}  // namespace

extern constexpr LaunchCheck kPrivilegedCheck = {"forbid: privileged", Reason::kContainer, forbids_privileged,
                                                 describe_privileged, check_privileged};

}  // namespace mpp
