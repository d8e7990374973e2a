#include "policy/analysis/survey_volumes.h"

#include <algorithm>
#include <set>

#include "policy/analysis/presumptions.h"
#include "policy/analysis/stranded_volumes.h"
#include "policy/analysis/survey.h"
#include "policy/mesos/resources.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// Whether a rule might take the framework for its connection, or for a role that cannot be guessed.
bool may_have_other_rule(const Policy& policy, const FrameworkRecord& record, const StrandedVolumes& volume) {
  for (const Rule& rule : policy.rules) {
    if (&rule == volume.rule) break;
    Match own = rule.match;
    const bool by_connection = !own.source.empty() || !own.listener.empty() || !own.certificate.empty();
    const bool by_role = may_give(rule.role.all, volume.role) &&
                         std::ranges::any_of(own.role, [](const Pattern& p) { return p.is_regex(); });
    own.source.clear();
    own.listener.clear();
    own.certificate.clear();
    own.role.clear();
    if (!rule.audit && (by_connection || by_role) &&
        matches(own, {record.asked().framework_info(), record.peer()}) == Matched::kYes) {
      return true;
    }
  }
  return false;
}

}  // namespace

VolumeSurvey survey_volumes(const std::shared_ptr<const Policy>& policy, const ClusterView& view) {
  std::set<std::string, std::less<>> owners;
  for (const auto& [id, agent] : view.agents()) {
    for (const mesos::Resource& resource : agent.total_resources()) {
      if (is_volume(resource)) owners.emplace(owner_of(resource));
    }
  }
  VolumeSurvey survey;
  for (auto& [id, record] : records_of(view)) {
    const std::vector<std::string> roles = roles_of(record.asked().framework_info());
    if (std::none_of(roles.begin(), roles.end(),
                     [&owners](const std::string& role) { return owners.contains(role); }))
      continue;
    const auto former = presume_asked_roles(*policy, record);
    const auto stranded = stranded_volumes(former, policy, {{id, record}}, view);
    if (stranded.empty()) continue;
    const Rule& rule = *stranded.front().rule;
    const bool in_doubt = may_have_other_rule(*policy, record, stranded.front());
    (in_doubt ? survey.warnings : survey.refusals).push_back({rule.place, stranded_text(stranded)});
  }
  return survey;
}

}  // namespace mpp
