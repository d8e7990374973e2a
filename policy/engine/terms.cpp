#include "policy/engine/terms.h"

#include <algorithm>

#include "policy/text/by_name.h"

namespace mpp {

const std::string* RoleTerms::own_name_for(std::string_view real_role) const {
  return std::ranges::count(rule->reveal, real_role) > 0 ? nullptr : find_in(lens->visible, real_role);
}

bool RoleTerms::has_entry(const Entry* entry) const {
  return std::ranges::find(entries, entry, &EntryInForce::entry) != entries.end();
}

bool Terms::is_held() const {
  return refusal.empty() && !roles.empty() &&
         std::ranges::none_of(roles, [](const auto& role) { return role.second.admitted(); });
}

RoleNames Terms::real_roles() const {
  RoleNames names;
  for (const auto& [asked, role] : roles) {
    if (role.lens) names[asked] = role.real;
  }
  return names;
}

const RoleTerms* Terms::for_real(std::string_view real) const {
  const auto* joined = find_in(by_real, real);
  if (!joined) return nullptr;
  const auto admitted = std::ranges::find_if(*joined, &RoleTerms::admitted);
  return admitted == joined->end() ? joined->front() : *admitted;
}

}  // namespace mpp
