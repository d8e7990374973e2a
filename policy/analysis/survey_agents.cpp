#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "policy/analysis/reach.h"
#include "policy/analysis/rule_index.h"
#include "policy/analysis/survey.h"
#include "policy/analysis/unknown_resources.h"
#include "policy/cluster/reservation_plan.h"
#include "policy/engine/resolve.h"
#include "policy/text/nearest.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// The names and values that the agents have, to tell a mistyped constraint from a strict one.
class Vocabulary {
 public:
  Vocabulary(const Policy& policy, const ClusterView& view, std::vector<Warning>& warnings)
      : view_(view), warnings_(warnings) {
    std::set<std::string> attributes, resources;
    for (const auto& [id, agent] : view.agents()) {
      for (const auto& attribute : agent.attributes()) attributes.insert(attribute.name());
      for (const auto& [name, amount] : agent.totals()) {
        if (amount > 0) resources.insert(name);
      }
    }
    attributes_.assign(attributes.begin(), attributes.end());
    for (const Pool& pool : policy.pools) resources.insert(pool.name);
    resources_.assign(resources.begin(), resources.end());
  }

  void check(std::span<const Constraint> constraints) {
    for (const Constraint& constraint : constraints) {
      for (const Condition& condition : constraint.any) check(constraint, condition);
    }
  }

  // `subject` is where the name stands, such as "rule 'a'".
  void check_resource(const Place& place, const std::string& subject, const std::string& name) {
    if (std::ranges::binary_search(resources_, name)) return;
    warnings_.push_back({place, subject + ": no agent has the resource " + words::quote(name) +
                                    did_you_mean(name, resources_)});
  }

 private:
  // One agent for each value of a subject.
  using Holders = std::map<std::string, const ClusterView::Agent*>;

  const Holders& holders_of(const Condition& condition) {
    const auto [entry, fresh] = holders_.try_emplace({condition.subject, condition.name});
    if (!fresh) return entry->second;
    for (const auto& [id, agent] : view_.agents()) {
      for (std::string& value : actual_values(condition, agent.facts()))
        entry->second.emplace(std::move(value), &agent);
    }
    return entry->second;
  }

  void check(const Constraint& constraint, const Condition& condition) {
    const auto warn = [&](const std::string& text) {
      warnings_.push_back({constraint.place, words::quote(constraint.text) + ": " + text});
    };
    if (condition.subject == Condition::Subject::kOffer || condition.subject == Condition::Subject::kTotal) {
      return check_resource(constraint.place, words::quote(constraint.text), condition.name);
    }
    const Holders& holders = holders_of(condition);
    if (holders.empty()) {
      if (condition.subject != Condition::Subject::kAttribute) return warn("no agent has a fault domain");
      std::vector<std::string> subjects = attributes_;
      subjects.insert(subjects.end(), {"agent.hostname", "agent.id", "agent.region", "agent.zone"});
      std::string hint = did_you_mean(condition.name, subjects);
      if (hint.empty()) hint = did_you_mean("agent." + condition.name, std::span(subjects).last(4));
      // `maintenance missing` is meant for an attribute that is rarely there.
      if (hint.empty() && condition.negated && condition.test == Condition::Test::kExists) return;
      if (hint.empty() && !attributes_.empty()) hint = "; they have " + words::some_of(attributes_);
      return warn("no agent has the attribute " + words::quote(condition.name) + hint);
    }
    // Each value is tried alone and without its negation: a slip in one of a list hides well.
    Condition alone{condition.subject, condition.name, condition.test, false, {}, condition.regex};
    for (const Condition::Value& value : condition.values) {
      alone.values = {value};
      const auto has_it = [&](const auto& holder) { return holds(alone, holder.second->facts()); };
      if (const auto exact = holders.find(value.text); exact != holders.end() && has_it(*exact)) continue;
      if (std::ranges::any_of(holders, has_it)) continue;
      std::vector<std::string> real;
      for (const auto& [text, agent] : holders) real.push_back(text);
      const bool equals = condition.test == Condition::Test::kEquals;
      const std::string hint = equals ? did_you_mean(value.text, real) : "";
      warn("no agent has " + (equals ? "the value " + words::quote(value.text) : "such a value") + " for " +
           words::quote(subject_text(condition)) +
           (hint.empty() ? "; they have " + words::some_of(real) : hint));
    }
  }

  const ClusterView& view_;
  std::vector<Warning>& warnings_;
  std::vector<std::string> attributes_;
  std::vector<std::string> resources_;
  std::map<std::pair<Condition::Subject, std::string>, Holders> holders_;
};

void check_vocabulary(const Policy& policy, const ClusterView& view, std::vector<Warning>& warnings) {
  Vocabulary vocabulary(policy, view, warnings);
  for (const Entry* entry : entries_of(policy)) vocabulary.check(entry->constraints);
  for (const Rule& rule : policy.rules) vocabulary.check(rule.dedicated);
  for (const ReservationRule& reservation : policy.reservations) vocabulary.check(reservation.constraints);
  Amounts totals;
  for (const auto& [id, agent] : view.agents()) add_amounts(totals, agent.totals());
  for (Warning& warning : unknown_resources(policy, totals, std::numeric_limits<std::size_t>::max()))
    warnings.push_back(std::move(warning));
}

void check_guarantees(const Policy& policy, const ClusterView& view, std::vector<Warning>& warnings) {
  Amounts totals, guaranteed;
  for (const auto& [id, agent] : view.agents()) {
    for (const auto& [name, amount] : agent.totals()) totals[name] += amount;
  }
  for (const Quota& quota : policy.quotas) {
    for (const auto& [name, amount] : quota.guarantee) {
      // A resource that no agent has gets its own warning.
      if (totals[name] == 0 || (guaranteed[name] += amount) <= totals[name]) continue;
      warnings.push_back({quota.place, "the master will refuse the quota of " + words::quote(quota.role) +
                                           ": with it, guarantees come to " + milli_text(guaranteed[name]) +
                                           ' ' + name + ", and the cluster has " + milli_text(totals[name])});
      guaranteed[name] -= amount;
    }
  }
}

void check_reservations(const Policy& policy, const ClusterView& view, Time now,
                        std::vector<Warning>& warnings) {
  if (policy.reservations.empty()) return;
  mesos::OperatorResponse::GetAgents agents;
  for (const auto& [id, agent] : view.agents()) *agents.add_agents() = agent.message();
  const ReservationPlan plan = plan_reservations(policy, agents, {.now = now});
  for (std::size_t index = 0; index < policy.reservations.size(); ++index) {
    const ReservationStatus& status = plan.statuses[index];
    if (status.problem.empty()) continue;
    warnings.push_back({policy.reservations[index].place,
                        "reservation " + words::quote(status.name) +
                            " cannot be placed in full now: " + words::printable(status.problem)});
  }
}

}  // namespace

AgentSurvey survey_agents(const std::shared_ptr<const Policy>& loaded, const ClusterView& view, Time now) {
  const Policy& policy = *loaded;
  AgentSurvey survey;
  if (view.agents().empty())
    return {.warnings = {{.text = "the cluster has no agents to check the policy against"}}};
  check_vocabulary(policy, view, survey.warnings);
  check_guarantees(policy, view, survey.warnings);
  check_reservations(policy, view, now, survey.warnings);

  const RuleIndex rule_index(policy);
  const auto matches_all = [](const Rule& rule) { return !rule.audit && match_covers(rule.match, Match()); };
  const bool any_unmatched = !policy.unmatched.reject && std::ranges::none_of(policy.rules, matches_all);
  std::vector<bool> applies;
  for (const Rule& rule : policy.rules) {
    survey.reach.push_back({&rule});
    applies.push_back(!rule.audit && rule_index.shadowing(rule).empty());
  }
  if (any_unmatched) survey.reach.push_back({&policy.unmatched});
  applies.resize(survey.reach.size(), false);

  const IdleCluster cluster(loaded, view);
  std::map<const Rule*, Reach> reaches;
  for (const RuleReach& entry : survey.reach) reaches.try_emplace(entry.rule, cluster, *entry.rule, now);
  for (const auto& [id, record] : records_of(view)) {
    const auto terms = resolve(loaded, record, now);
    for (const auto& [asked, role] : terms->roles) {
      if (Reach* reach = find_in(reaches, role.rule)) reach->add(terms, role);
    }
  }
  std::vector<std::string> idle;
  for (const auto& [id, agent] : view.agents()) {
    const AgentFacts facts = agent.facts();
    bool used = false;
    bool offered = false;
    for (std::size_t index = 0; index < survey.reach.size(); ++index) {
      RuleReach& entry = survey.reach[index];
      const bool passes = reaches.at(entry.rule).includes(agent);
      used = used || (passes && applies[index]);
      offered = used || offered || (passes && entry.rule == &policy.unmatched);
      if (!passes) continue;
      ++entry.agents;
      const auto& shown = entry.rule->offers.resources;
      for (const auto& [name, amount] : agent.totals()) {
        if (shown.empty() || std::ranges::count(shown, name) > 0) entry.resources[name] += amount;
      }
    }
    if (!used && !policy.rules.empty()) survey.unused.emplace_back(facts.hostname);
    if (!offered) idle.emplace_back(facts.hostname);
  }
  std::ranges::sort(survey.unused);
  std::ranges::sort(idle);

  for (const RuleReach& entry : survey.reach) {
    if (entry.agents > 0 || entry.rule->reject || entry.rule == &policy.unmatched) continue;
    survey.warnings.push_back(
        {entry.rule->place, "rule " + words::quote(entry.rule->name) + " reaches no agent"});
  }
  if (!idle.empty()) {
    survey.warnings.push_back({.text = words::count(idle.size(), "agent") +
                                       " would be offered to no framework: " + words::some_of(idle)});
  }
  return survey;
}

}  // namespace mpp
