#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "policy/analysis/keys.h"
#include "policy/analysis/reach.h"
#include "policy/analysis/rule_index.h"
#include "policy/analysis/survey.h"
#include "policy/engine/resolve.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// The names and values that the agents have, to tell a mistyped constraint from a strict one.
class ConstraintSpelling {
 public:
  ConstraintSpelling(Survey& survey, const Amounts& totals)
      : survey_(survey), resources_(known_resources(*survey.policy, totals)) {
    for (const auto& [id, agent] : survey.view.agents()) {
      for (const auto& attribute : agent.attributes()) attributes_.insert(attribute.name());
    }
  }

  void check(std::span<const Constraint> constraints) {
    for (const Constraint& constraint : constraints) {
      for (const Condition& condition : constraint.any) check(constraint, condition);
    }
  }

 private:
  // One agent for each value of a subject.
  using AgentByValue = std::map<std::string, const KnownAgent*>;

  const AgentByValue& agents_by_value(const Condition& condition) {
    const auto [entry, fresh] = by_subject_.try_emplace({condition.subject, condition.name});
    if (!fresh) return entry->second;
    for (const auto& [id, agent] : survey_.view.agents()) {
      for (std::string& value : actual_values(condition, agent.facts()))
        entry->second.emplace(std::move(value), &agent);
    }
    return entry->second;
  }

  void check(const Constraint& constraint, const Condition& condition) {
    const auto warn = [&](const std::string& text) {
      survey_.warn(constraint.place, words::quote(constraint.text) + ": " + text);
    };
    if (condition.subject == Condition::Subject::kOffer || condition.subject == Condition::Subject::kTotal) {
      if (std::ranges::binary_search(resources_, condition.name)) return;
      return warn("no agent has the resource " + words::quote(condition.name) +
                  did_you_mean(condition.name, resources_));
    }
    const AgentByValue& by_value = agents_by_value(condition);
    if (by_value.empty()) {
      if (condition.subject != Condition::Subject::kAttribute) return warn("no agent has a fault domain");
      std::vector<std::string> subjects = words::texts(attributes_);
      subjects.insert(subjects.end(), {"agent.hostname", "agent.id", "agent.region", "agent.zone"});
      std::string hint = did_you_mean(condition.name, subjects);
      if (hint.empty()) hint = did_you_mean("agent." + condition.name, std::span(subjects).last(4));
      // `maintenance missing` is meant for an attribute that is rarely there.
      if (hint.empty() && condition.negated && condition.test == Condition::Test::kExists) return;
      if (hint.empty() && !attributes_.empty()) hint = "; they have " + words::some_of(attributes_);
      return warn("no agent has the attribute " + words::quote(condition.name) + hint);
    }
    // Each value is tried alone and without its negation, to find a typo in `rack in (r1, rr2)`.
    Condition alone{condition.subject, condition.name, condition.test, false, {}, condition.regex};
    for (const Condition::Value& value : condition.values) {
      alone.values = {value};
      const auto has_it = [&](const auto& one) { return holds(alone, one.second->facts()); };
      if (const auto exact = by_value.find(value.text); exact != by_value.end() && has_it(*exact)) continue;
      if (std::ranges::any_of(by_value, has_it)) continue;
      const auto real = words::texts(by_value, &AgentByValue::value_type::first);
      const bool equals = condition.test == Condition::Test::kEquals;
      const std::string hint = equals ? did_you_mean(value.text, real) : "";
      warn("no agent has " + (equals ? "the value " + words::quote(value.text) : "such a value") + " for " +
           words::quote(subject_text(condition)) +
           (hint.empty() ? "; they have " + words::some_of(real) : hint));
    }
  }

  Survey& survey_;
  std::set<std::string> attributes_;
  std::vector<std::string> resources_;
  std::map<std::pair<Condition::Subject, std::string>, AgentByValue> by_subject_;
};

void check_spelling(Survey& survey, const Amounts& totals) {
  const Policy& policy = *survey.policy;
  ConstraintSpelling spelling(survey, totals);
  for (const Entry* entry : entries_of(policy)) spelling.check(entry->constraints);
  for (const Rule& rule : policy.rules) spelling.check(rule.dedicated);
  for (const ReservationRule& reservation : policy.reservations) spelling.check(reservation.constraints);
  for (Warning& warning : unknown_resources(policy, totals, std::numeric_limits<std::size_t>::max()))
    survey.warnings.push_back(std::move(warning));
}

void check_guarantees(Survey& survey, Amounts totals) {
  Amounts guaranteed;
  for (const Quota& quota : survey.policy->quotas) {
    for (const auto& [name, amount] : quota.guarantee) {
      // A resource that no agent has gets its own warning.
      if (totals[name] == 0 || (guaranteed[name] += amount) <= totals[name]) continue;
      survey.warn(quota.place, "the master will refuse the quota of " + words::quote(quota.role) +
                                   ": with it, guarantees come to " + milli_text(guaranteed[name]) + ' ' +
                                   name + ", and the cluster has " + milli_text(totals[name]));
      guaranteed[name] -= amount;
    }
  }
}

void check_reservations(Survey& survey) {
  const Policy& policy = *survey.policy;
  for (std::size_t index = 0; index < policy.reservations.size(); ++index) {
    const ReservationStatus& status = survey.reservations.statuses[index];
    if (status.problem.empty()) continue;
    survey.warn(policy.reservations[index].place,
                "reservation " + words::quote(status.name) +
                    " cannot be placed in full now: " + words::printable(status.problem));
  }
}

// Audited ones too. The one for unmatched frameworks is there if there can be any.
std::vector<const Rule*> reported_rules(const Policy& policy) {
  std::vector<const Rule*> rules;
  for (const Rule& rule : policy.rules) rules.push_back(&rule);
  const auto matches_all = [](const Rule& rule) { return !rule.audit && match_covers(rule.match, Match()); };
  if (!policy.unmatched.reject && std::ranges::none_of(policy.rules, matches_all))
    rules.push_back(&policy.unmatched);
  return rules;
}

void count_for_rules(Survey& survey) {
  const Policy& policy = *survey.policy;
  const RuleIndex index(policy);
  std::vector<std::shared_ptr<const Terms>> frameworks;  // in the roles that they have at the master
  for (const auto& [id, listed] : survey.view.frameworks()) {
    FrameworkRecord record;
    *record.mutable_asked()->mutable_framework_info() = listed.framework_info();
    frameworks.push_back(resolve(survey.policy, record, survey.now));
  }
  auto reaches = Reach::of_rules(survey.idle, frameworks, survey.now);
  // Who can be offered an agent: nobody, only unmatched frameworks, or those of some rule.
  enum Use { kForNobody, kForUnmatched, kForRule };
  std::vector<Use> uses(survey.view.agent_list().places().size());
  for (const Rule* rule : reported_rules(policy)) {
    const Use use = rule == &policy.unmatched                        ? kForUnmatched
                    : !rule->audit && index.shadowing(*rule).empty() ? kForRule
                                                                     : kForNobody;
    report::Check::Rule& row = *survey.out.add_rules();
    row.set_name(rule->name);
    row.set_audit(rule->audit);
    row.set_rejects(rule->reject.has_value());
    int agents = 0;
    Amounts totals;
    for (const auto& [id, agent] : survey.view.agents()) {
      if (!reaches.at(rule).includes(agent)) continue;
      ++agents;
      add_amounts(totals, agent.totals());
      uses[agent.place()] = std::max(uses[agent.place()], use);
    }
    row.set_agents(agents);
    const auto& shown = rule->offers.resources;
    for (const auto& [name, amount] : totals) {
      if (amount > 0 && (shown.empty() || std::ranges::count(shown, name) > 0))
        (*row.mutable_resources())[name] = from_milli(amount);
    }
    if (agents == 0 && !rule->reject && use != kForUnmatched)
      survey.warn(rule->place, title_of(*rule) + " reaches no agent");
  }

  const bool has_rules = !std::ranges::all_of(policy.rules, &Rule::audit);
  std::multiset<std::string> unused, unoffered;
  for (const auto& [id, agent] : survey.view.agents()) {
    if (uses[agent.place()] != kForRule && has_rules) unused.emplace(agent.hostname());
    if (uses[agent.place()] == kForNobody) unoffered.emplace(agent.hostname());
  }
  survey.out.mutable_unused_agents()->Assign(unused.begin(), unused.end());
  if (!unoffered.empty())
    survey.warn({}, words::count(unoffered.size(), "agent") +
                        " would be offered to no framework: " + words::some_of(unoffered));
}

}  // namespace

void survey_agents(Survey& survey) {
  const auto& agents = survey.view.agents();
  survey.out.set_agents(static_cast<int>(agents.size()));
  for (const Guard& guard : survey.policy->guards) {
    report::Check::Guard& row = *survey.out.add_guards();
    row.set_name(guard.name);
    row.set_audit(guard.audit);
    row.set_in_force(guard.schedule.includes(survey.now));
    row.set_agents(static_cast<int>(std::ranges::count_if(agents, [&guard](const auto& agent) {
      return first_failure(guard.constraints, agent.second.facts()) == nullptr;
    })));
    for (std::string& effect : effects_of(guard)) row.add_effects(std::move(effect));
  }
  if (agents.empty()) return survey.warn({}, "the cluster has no agents to check the policy against");
  Amounts totals;
  for (const auto& [id, agent] : agents) add_amounts(totals, agent.totals());
  check_spelling(survey, totals);
  check_guarantees(survey, totals);
  check_reservations(survey);
  count_for_rules(survey);
}

}  // namespace mpp
