#include "policy/engine/dependence.h"

#include <algorithm>

#include "policy/engine/launches/checks.h"

namespace mpp {

bool depends_on_id(const Policy& policy) {
  const auto by_id = [](const auto& part) { return !part.match.id.empty(); };
  return std::ranges::any_of(policy.rules, by_id) ||
         std::ranges::any_of(policy.guards, [&](const Guard& guard) {
           return by_id(guard) || std::ranges::any_of(guard.except, by_id);
         });
}

bool depends_on_user(const Policy& policy) {
  const auto by_user = [](const Entry* entry) {
    const auto per_user = [](const Limit& limit) { return limit.scope == Limit::Scope::kUser; };
    return !entry->audit && (!entry->match.user.empty() || governs_launches(*entry) ||
                             std::ranges::any_of(entry->limits, per_user));
  };
  const auto names_user = [](const std::string& target) {
    return target.find("{user}") != std::string::npos;
  };
  const auto maps_by_user = [&](const Rule& rule) {
    return !rule.audit && (names_user(rule.role.all) ||
                           std::ranges::any_of(rule.role.by_role,
                                               [&](const auto& entry) { return names_user(entry.second); }));
  };
  const auto excepts_by_user = [](const Guard& guard) {
    return !guard.audit &&
           std::ranges::any_of(guard.except, [](const Exception& one) { return !one.match.user.empty(); });
  };
  return std::ranges::any_of(entries_of(policy), by_user) ||
         std::ranges::any_of(policy.rules, maps_by_user) ||
         std::ranges::any_of(policy.guards, excepts_by_user);
}

bool is_constrained(const Terms& terms, const PolicySummary& summary) {
  const auto has_constraints = [](const auto& role) {
    return std::ranges::any_of(role.second.entries,
                               [](const EntryInForce& one) { return !one.entry->constraints.empty(); });
  };
  return !summary.dedicating.empty() || std::ranges::any_of(terms.roles, has_constraints);
}

bool rule_rests_on_unconfirmed_user(const FrameworkRecord& record, const Policy& policy,
                                    const RoleTerms& role) {
  if (!record.user_unconfirmed()) return false;
  const Applicant applicant{record.asked().framework_info(), record.peer(), &role.asked};
  for (const Rule& rule : policy.rules) {
    if (rule.audit) continue;
    Match any_user = rule.match;
    any_user.user.clear();
    if (matches(any_user, applicant) != Matched::kNo) return !rule.match.user.empty();
  }
  return false;
}

std::optional<mesos::FrameworkInfo> with_unknown_user(const FrameworkRecord& record, const RoleTerms& role) {
  if (!record.user_unconfirmed()) return std::nullopt;
  const auto forbids_root = [](const EntryInForce& one) {
    return one.entry->container && one.entry->container->forbid_root();
  };
  // A conversion to Docker names the framework's user in the launch, which makes it the true one.
  const auto& rule = role.rule->container;
  if (rule && rule->has_containerizer() && rule->containerizer() == mesos::ContainerInfo::DOCKER &&
      std::ranges::none_of(role.entries, forbids_root)) {
    return std::nullopt;
  }
  mesos::FrameworkInfo info = record.asked().framework_info();
  info.set_user("");
  return info;
}

}  // namespace mpp
