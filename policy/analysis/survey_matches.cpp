#include <algorithm>
#include <map>
#include <set>

#include "policy/analysis/keys.h"
#include "policy/analysis/presumptions.h"
#include "policy/analysis/survey.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

void warn_of_rejections(Survey& survey) {
  std::map<const Rule*, std::vector<std::string>> cut_off;
  for (const auto& [id, framework] : survey.frameworks) {
    const mesos::FrameworkInfo& info = framework.record.asked().framework_info();
    for (const auto& [asked, role] : framework.terms->roles) {
      if (role.admitted() || rule_in_question(*framework.terms->policy, *role.rule,
                                              {info, framework.record.peer(), &asked}) != nullptr)
        continue;
      cut_off[role.rule].push_back(
          words::quote(info.name()) +
          (info.has_principal() ? " of principal " + words::quote(info.principal()) : "") +
          (framework.terms->refusal.empty() ? " in role " + words::quote(asked) : ""));
    }
  }
  for (auto& [rule, names] : cut_off) {
    names.erase(std::unique(names.begin(), names.end()), names.end());
    survey.warn(rule->place,
                (rule->name == kUnmatched ? "'unmatched: reject'" : "rule " + words::quote(rule->name)) +
                    " would cut " + words::count(names.size(), "running framework") +
                    " off from offers: " + words::some_of(names));
  }
}

// For one key of `match`, and the field of FrameworkInfo that it compares.
void warn_of_slips(Survey& survey, const std::string& key, Patterns Match::*patterns,
                   const std::string& (mesos::FrameworkInfo::*field)() const) {
  std::set<std::string> running;
  std::vector<std::string> hints;
  for (const auto& [id, framework] : survey.view.frameworks()) {
    const std::string& value = (framework.framework_info().*field)();
    if (!value.empty() && running.insert(value).second) hints.push_back(value);
  }
  const std::vector<PlacedMatch> all = matches_of(*survey.policy);
  // A value that the policy names elsewhere is meant to be another one, as with team1 and team2.
  for (const PlacedMatch& one : all) {
    for (const Pattern& pattern : one.match.*patterns) std::erase(hints, pattern.text());
  }
  int tries_left = 200;  // each compares a text with the value of every framework
  for (const PlacedMatch& one : all) {
    for (const Pattern& pattern : one.match.*patterns) {
      if (pattern.is_regex() || running.contains(pattern.text()) || tries_left-- <= 0) continue;
      const std::string hint = did_you_mean(pattern.text(), hints);
      const auto fits = [&](const std::string& value) { return pattern.matches(value); };
      if (!hint.empty() && std::ranges::none_of(running, fits))
        survey.warn(one.place,
                    "no running framework has the " + key + ' ' + words::quote(pattern.text()) + hint);
    }
  }
}

}  // namespace

void survey_matches(Survey& survey) {
  warn_of_rejections(survey);
  warn_of_slips(survey, "name", &Match::name, &mesos::FrameworkInfo::name);
  warn_of_slips(survey, "principal", &Match::principal, &mesos::FrameworkInfo::principal);
  warn_of_slips(survey, "user", &Match::user, &mesos::FrameworkInfo::user);
}

}  // namespace mpp
