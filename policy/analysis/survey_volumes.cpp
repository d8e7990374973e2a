#include <algorithm>
#include <set>

#include "policy/analysis/stranded_volumes.h"
#include "policy/analysis/survey.h"
#include "policy/mesos/resources.h"

namespace mpp {
namespace {

// Whether an earlier rule might match the framework's connection, or an asked role that cannot be guessed.
bool may_have_other_rule(const Policy& policy, const FrameworkRecord& record, const StrandedVolumes& volume) {
  for (const Rule& rule : policy.rules) {
    if (&rule == volume.rule) break;
    Match any_role = rule.match;
    any_role.role.clear();
    const Applicant applicant{record.asked().framework_info(), record.peer()};
    const bool by_role = may_map_to(rule.role.all, volume.role) &&
                         std::ranges::any_of(rule.match.role, &Pattern::is_regex) &&
                         matches(any_role, applicant) == Matched::kYes;
    if (!rule.audit && (by_role || depends_on_connection(any_role, applicant))) return true;
  }
  return false;
}

}  // namespace

void survey_volumes(Survey& survey) {
  std::set<std::string, std::less<>> owners;
  for (const auto& [id, agent] : survey.view.agents()) {
    for (const mesos::Resource& resource : agent.total_resources()) {
      if (is_volume(resource)) owners.emplace(owner_of(resource));
    }
  }
  for (const auto& [id, framework] : survey.frameworks) {
    const auto owns_volumes = [&owners](const auto& role) { return owners.contains(role.first); };
    if (std::ranges::none_of(framework.asked_by_real, owns_volumes)) continue;
    std::vector<StrandedVolumes> stranded;
    find_stranded_volumes(framework.former, survey.policy, {{id, framework.record}}, survey.view, stranded)
        .finish();
    if (stranded.empty()) continue;
    const Rule& rule = *stranded.front().rule;
    const bool in_doubt = may_have_other_rule(*survey.policy, framework.record, stranded.front());
    (in_doubt ? survey.warnings : survey.errors).push_back({rule.place, stranded_text(stranded)});
  }
}

}  // namespace mpp
