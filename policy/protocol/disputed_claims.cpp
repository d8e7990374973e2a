#include "policy/protocol/disputed_claims.h"

#include <algorithm>

#include "policy/mesos/roles.h"
#include "policy/resources/owners.h"

namespace mpp {
namespace {

// Among the frameworks that the proxy has served, and those that only the master knows.
bool may_have_another_maker(const mesos::Resource& resource, const GovernedFramework& framework,
                            const ClusterView& view) {
  const std::string_view real = owner_of(resource);
  const std::string_view maker = principal_of_claim(resource);
  const auto is_rival = [&](const std::string& asked, const std::string& principal) {
    return !framework.terms->roles.contains(asked) && (maker.empty() || maker == principal);
  };
  for (const auto& [id, record] : framework.registry.records()) {
    const auto terms = framework.registry.terms(id);
    for (const auto& [asked, its_real] : record.real_roles()) {
      if (terms && its_real == real && is_rival(asked, terms->principal)) return true;
    }
  }
  for (const auto& [id, listed] : view.frameworks()) {
    if (framework.registry.record(id)) continue;
    for (const std::string& role : roles_of(listed.framework_info())) {
      if (role == real && is_rival(role, listed.framework_info().principal())) return true;
    }
  }
  return false;
}

}  // namespace

std::optional<std::string> disputed_claim_error(const mesos::Offer::Operation& operation,
                                                const std::string& agent_id,
                                                const GovernedFramework& framework, const RoleTerms& role,
                                                const ClusterView& view) {
  const auto is_disputed = [&](const mesos::Resource& resource) {
    if (!is_claimed(resource) || view.owners().asked_roles(agent_id, resource)) return false;
    if (!is_volume(resource) && view.owners().has_volume_on(agent_id, resource, role.asked)) return false;
    const std::string_view real = owner_of(resource);
    const std::string* shown = role.own_name_for(real);
    return shown && *shown != real && may_have_another_maker(resource, framework, view);
  };
  if (std::ranges::none_of(operation.destroy().volumes(), is_disputed) &&
      std::ranges::none_of(operation.unreserve().resources(), is_disputed) &&
      !is_disputed(operation.shrink_volume().volume())) {
    return std::nullopt;
  }
  return "the volume or reservation may be another framework's, since the proxy has not seen it made or "
         "used; "
         "launch a task on it first, or have an operator remove it";
}

}  // namespace mpp
