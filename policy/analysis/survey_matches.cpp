#include <algorithm>
#include <map>
#include <set>

#include "policy/analysis/keys.h"
#include "policy/analysis/survey.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

void warn_of_rejections(Survey& survey) {
  std::map<const Rule*, std::vector<std::string>> cut_off;
  for (const auto& [id, framework] : survey.frameworks) {
    const mesos::FrameworkInfo& info = framework.info();
    for (const auto& [asked, role] : framework.terms->roles) {
      if (role.admitted() || framework.earlier_rule_by_connection(role)) continue;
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

// What the running frameworks have for one key of `match`, and what the policy names for it.
struct KeyUse {
  std::set<std::string> running;
  std::vector<std::pair<Pattern, Place>> named;
};

void warn_of_typos(Survey& survey, const std::string& key, const KeyUse& use) {
  // A value that the policy names elsewhere is meant to be another one, as with team1 and team2.
  std::set<std::string> unnamed = use.running;
  unnamed.erase("");
  for (const auto& [pattern, place] : use.named) unnamed.erase(pattern.text());
  const std::vector<std::string> hints(unnamed.begin(), unnamed.end());
  int tries_left = 200;  // each compares a text with the value of every framework
  for (const auto& named : use.named) {
    const Pattern& pattern = named.first;
    if (pattern.is_regex() || use.running.contains(pattern.text()) || tries_left-- <= 0) continue;
    const std::string hint = did_you_mean(pattern.text(), hints);
    const auto fits = [&](const std::string& value) { return pattern.matches(value); };
    if (!hint.empty() && std::ranges::none_of(use.running, fits))
      survey.warn(named.second,
                  "no running framework has the " + key + ' ' + words::quote(pattern.text()) + hint);
  }
}

std::map<std::string, KeyUse> uses_by_key(const Survey& survey) {
  std::map<std::string, KeyUse> uses;
  for (const auto& [id, framework] : survey.frameworks) {
    const mesos::FrameworkInfo& info = framework.info();
    uses["name"].running.insert(info.name());
    uses["principal"].running.insert(info.principal());
    uses["user"].running.insert(info.user());
    for (const mesos::Label& label : info.labels().labels()) uses["label"].running.insert(label.key());
    for (const auto& [asked, role] : framework.terms->roles) {
      uses["role"].running.insert({asked, role.real, role.real.substr(0, role.real.find('/'))});
    }
  }
  for (const PlacedMatch& one : matches_of(*survey.policy)) {
    for (const PatternKey& key : kPatternKeys) {
      for (const Pattern& pattern : one.match.*key.patterns)
        uses[key.name].named.emplace_back(pattern, one.place);
    }
    for (const auto& label : one.match.labels)
      uses["label"].named.emplace_back(Pattern::literal(label.first), one.place);
  }
  for (const Quota& quota : survey.policy->quotas)
    uses["role"].named.emplace_back(Pattern::literal(quota.role), quota.place);
  return uses;
}

// A guard's `match.role` sees the real role, and does not cover the roles below it.
void warn_of_roles_that_guards_miss(Survey& survey) {
  std::set<std::string> real;
  std::map<std::string, std::string> mapped;  // by asked role
  for (const auto& [id, framework] : survey.frameworks) {
    for (const auto& [asked, role] : framework.terms->roles) {
      if (role.admitted()) real.insert(mapped[asked] = role.real);
    }
  }
  for (const Guard& guard : survey.policy->guards) {
    for (const Pattern& pattern : guard.match.role) {
      const std::string& role = pattern.text();
      if (pattern.is_regex() || real.contains(role)) continue;
      const auto below = real.lower_bound(role + '/');
      if (mapped.contains(role) && !any_matches(guard.match.role, mapped[role])) {
        survey.warn(guard.place, title_of(guard) + " takes the real role, and the frameworks that ask for " +
                                     words::quote(role) + " run in " + words::quote(mapped[role]));
      } else if (below != real.end() && below->starts_with(role + '/') &&
                 !any_matches(guard.match.role, *below)) {
        survey.warn(guard.place, title_of(guard) + " leaves out " + words::quote(*below) +
                                     "; for the roles below one, add " + words::quote(role + "/*"));
      }
    }
  }
}

}  // namespace

void survey_matches(Survey& survey) {
  warn_of_rejections(survey);
  for (const auto& [key, use] : uses_by_key(survey)) warn_of_typos(survey, key, use);
  warn_of_roles_that_guards_miss(survey);
}

}  // namespace mpp
