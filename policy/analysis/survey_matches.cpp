#include "policy/analysis/survey_matches.h"

#include <algorithm>
#include <map>
#include <set>

#include "policy/analysis/presumptions.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

void warn_of_rejections(const PresumedFrameworks& frameworks, std::vector<Warning>& warnings) {
  std::map<const Rule*, std::vector<std::string>> cut_off;
  for (const auto& [id, framework] : frameworks) {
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
    warnings.push_back({rule->place, (rule->name == kUnmatched ? "'unmatched: reject'"
                                                               : "rule " + words::quote(rule->name)) +
                                         " would cut " + words::count(names.size(), "running framework") +
                                         " off from offers: " + words::some_of(names)});
  }
}

// The values that the running frameworks have for one key of `match`.
class RunningValues {
 public:
  RunningValues(const char* key, Patterns Match::*patterns) : key_(key), patterns_(patterns) {}

  void add(const std::string& value) {
    if (!value.empty() && seen_.insert(value).second) values_.push_back(value);
  }
  // A value that the policy names elsewhere is meant to be another one, as with team1 and team2.
  void drop_those_named_in(const Match& match) {
    for (const Pattern& pattern : match.*patterns_) std::erase(values_, pattern.text());
  }
  void warn_of_slips(const Match& match, const Place& place, std::vector<Warning>& warnings) {
    for (const Pattern& pattern : match.*patterns_) {
      if (pattern.is_regex() || seen_.contains(pattern.text()) || tries_left_-- <= 0) continue;
      const std::string hint = did_you_mean(pattern.text(), values_);
      if (hint.empty() ||
          std::ranges::any_of(seen_, [&](const std::string& value) { return pattern.matches(value); }))
        continue;
      warnings.push_back({place, "no running framework has the " + std::string(key_) + ' ' +
                                     words::quote(pattern.text()) + hint});
    }
  }

 private:
  const char* key_;
  Patterns Match::*patterns_;
  std::set<std::string> seen_;
  std::vector<std::string> values_;
  int tries_left_ = 200;  // each compares a text with the value of every framework
};

}  // namespace

std::vector<Warning> survey_matches(const std::shared_ptr<const Policy>& policy, const ClusterView& view,
                                    Time now) {
  std::vector<Warning> warnings;
  warn_of_rejections(presume_frameworks(policy, view, now), warnings);

  RunningValues names("name", &Match::name), principals("principal", &Match::principal),
      users("user", &Match::user);
  for (const auto& [id, framework] : view.frameworks()) {
    names.add(framework.framework_info().name());
    principals.add(framework.framework_info().principal());
    users.add(framework.framework_info().user());
  }
  std::vector<std::pair<const Match*, const Place*>> all;
  for (const Entry* entry : entries_of(*policy)) all.emplace_back(&entry->match, &entry->place);
  for (const Guard& guard : policy->guards) {
    for (const Exception& exception : guard.except) all.emplace_back(&exception.match, &exception.place);
  }
  for (RunningValues* values : {&names, &principals, &users}) {
    for (const auto& [match, place] : all) values->drop_those_named_in(*match);
    for (const auto& [match, place] : all) values->warn_of_slips(*match, *place, warnings);
  }
  return warnings;
}

}  // namespace mpp
