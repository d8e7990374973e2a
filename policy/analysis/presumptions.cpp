#include "policy/analysis/presumptions.h"

#include <re2/re2.h>

#include "policy/engine/resolve.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// Roles that a framework in `real` may have asked for, as far as the policy's text tells.
std::vector<std::string> possible_asked_roles(const Policy& policy, const std::string& real) {
  std::vector<std::string> origins;
  for (const Rule& rule : policy.rules) {
    for (const auto& [asked, target] : rule.role.by_role) {
      if (target.starts_with('{') || may_map_to(target, real)) origins.push_back(asked);
    }
    if (!rule.role.all.starts_with('{') && !may_map_to(rule.role.all, real)) continue;
    for (const Pattern& pattern : rule.match.role) origins.push_back(pattern.text());
    for (const std::string_view part : words::split(real, '/')) origins.emplace_back(part);
    origins.emplace_back(kDefaultRole);
  }
  return origins;
}

bool maps_to(const Policy& policy, const FrameworkRecord& record, const std::string& asked,
             const std::string& real) {
  const Applicant applicant{record.asked().framework_info(), record.peer(), &asked};
  const Rule& rule = *choose_rule(policy, applicant).rule;
  return &rule != &policy.unmatched && !rule.reject && map_role(rule.role, applicant).real == real;
}

// Puts the presumed roles in `record`, and gives a policy that maps them to those that it had.
std::shared_ptr<const Policy> presume_asked_roles(const Policy& policy, FrameworkRecord& record) {
  auto former = std::make_shared<Policy>();
  auto& mapping = former->rules.emplace_back().role.by_role;
  const auto presume = [&](std::string& role) {
    if (maps_to(policy, record, role, role)) return;
    for (const std::string& origin : possible_asked_roles(policy, role)) {
      if (!maps_to(policy, record, origin, role) || !mapping.emplace(origin, role).second) continue;
      role = origin;
      return;
    }
  };
  mesos::FrameworkInfo& info = *record.mutable_asked()->mutable_framework_info();
  if (info.has_role()) presume(*info.mutable_role());
  for (std::string& role : *info.mutable_roles()) presume(role);
  return former;
}

}  // namespace

bool may_map_to(std::string target, const std::string& role) {
  static const RE2 kPlaceholder(R"(\{(?:user|principal|role)\})", RE2::Latin1);
  RE2::GlobalReplace(&target, kPlaceholder, "*");
  return target != kDefaultRole && glob_matches(target, role);
}

const RoleTerms* PresumedFramework::role_now_called(std::string_view real) const {
  const std::string* asked = find_in(asked_by_real, real);
  return asked ? find_in(terms->roles, *asked) : nullptr;
}

PresumedFrameworks presume_frameworks(const std::shared_ptr<const Policy>& policy,
                                      const ClusterView::State& state, Time now) {
  PresumedFrameworks frameworks;
  for (const auto& listed : state.get_frameworks().frameworks()) {
    PresumedFramework& framework = frameworks[listed.framework_info().id().value()];
    FrameworkRecord& record = framework.record;
    *record.mutable_asked()->mutable_framework_info() = listed.framework_info();
    for (const std::string& real : roles_of(listed.framework_info())) framework.asked_by_real[real] = real;
    framework.former = presume_asked_roles(*policy, record);
    for (const auto& [asked, real] : framework.former->rules.front().role.by_role)
      framework.asked_by_real[real] = asked;
    framework.terms = resolve(policy, record, now);
  }
  return frameworks;
}

bool depends_on_connection(const Match& match, const Applicant& applicant) {
  if (match.source.empty() && match.listener.empty() && match.certificate.empty()) return false;
  Match rest = match;
  rest.source.clear();
  rest.listener.clear();
  rest.certificate.clear();
  return matches(rest, applicant) == Matched::kYes;
}

const Rule* PresumedFramework::earlier_rule_by_connection(const RoleTerms& role) const {
  for (const Rule& rule : terms->policy->rules) {
    if (&rule == role.rule) break;
    if (!rule.audit && depends_on_connection(rule.match, {info(), record.peer(), &role.asked})) return &rule;
  }
  return nullptr;
}

}  // namespace mpp
