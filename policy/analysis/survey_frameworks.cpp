#include <algorithm>
#include <set>

#include "policy/analysis/keys.h"
#include "policy/analysis/survey.h"
#include "policy/engine/offer_stages.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

void add_agent_changes(const Survey& survey, const PresumedFramework& framework, const RoleTerms& role,
                       std::vector<std::string>& changes) {
  const std::string& id = framework.info().id().value();
  const Terms& terms = *framework.terms;
  const auto& agents = survey.view.agents();
  std::size_t offered = 0;
  std::set<std::string_view> hidden;  // by the policy, and not by the master
  for (const auto& [agent_id, agent] : agents) {
    OfferCase offer{survey.idle.cluster_context(), terms, &role, id, {}, survey.now};
    const Decision decision = judge_idle_agent(offer, agent);
    offered += decision.passes();
    if (!decision.passes() && row_of(decision.reason).kind == ReasonRow::Kind::kDrop) hidden.insert(agent_id);
  }
  if (offered < agents.size())
    changes.push_back("it is offered " + std::to_string(offered) + " of " +
                      words::count(agents.size(), "agent"));
  std::size_t stranded = 0;
  for (const TaskList::Entry* task : survey.view.tasks().of_framework(id)) {
    stranded += hidden.contains(task->second.agent_id) &&
                (terms.roles.size() == 1 || framework.role_now_called(task->second.footprint->role) == &role);
  }
  if (stranded > 0)
    changes.push_back(words::count(stranded, "task") +
                      " would go on running on agents that it is no longer offered");
}

// Whether the framework would get another role at the master than it has now.
bool changes_real_role(const PresumedFramework& framework, const RoleTerms& role) {
  return role.admitted() && role.asked != role.real && framework.role_now_called(role.real) != &role;
}

std::vector<std::string> changes_in_role(const Survey& survey, const PresumedFramework& framework,
                                         const RoleTerms& role) {
  std::vector<std::string> changes;
  for (const RoleTerms& trial : role.trials) {
    changes.push_back(trial.audited != &all_audited()
                          ? words::quote(trial.audited->name) + " matches it, and is in audit mode"
                          : "with all audited entries enforced, rule " + words::quote(trial.rule->name) +
                                (trial.admitted() ? " would govern it" : " would reject it"));
    if (trial.admitted() && trial.real != role.real)
      changes.back() += "; role " + words::quote(trial.asked) + " would become " + words::quote(trial.real);
  }
  if (!role.admitted()) {
    changes.push_back("it would get no offers. " + role.refusal);
    return changes;
  }
  if (role.asked != role.real) {
    const std::string asked = words::quote(role.asked), real = words::quote(role.real);
    changes.push_back(changes_real_role(framework, role)
                          ? "role " + asked + " becomes " + real
                          : "it keeps role " + real + ", if it asks the proxy for " + asked);
  }
  add_agent_changes(survey, framework, role, changes);
  for (const Key& key : keys_of(*role.rule)) {
    if (!key.effect.empty() && key.name != "constraints") changes.push_back("its rule " + key.effect);
  }
  for (const EntryInForce& in_force : role.entries) {
    if (in_force.entry != role.rule) changes.push_back(title_of(*in_force.entry) + " applies to it");
  }
  if (const Rule* other = framework.earlier_rule_by_connection(role))
    changes.push_back(title_of(*other) + " may match it first, depending on its connection");
  return changes;
}

}  // namespace

void survey_frameworks(Survey& survey, const MasterAbilities& master) {
  const std::string lack = master.lacks(MasterAbilities::Feature::kUpdateFramework);
  for (const auto& [id, framework] : survey.frameworks) {
    const Terms& terms = *framework.terms;
    report::Check::Framework& row = *survey.out.add_frameworks();
    row.set_id(id);
    row.set_name(framework.info().name());
    row.set_rule(terms.rule->name);
    if (!terms.refusal.empty()) {
      row.add_changes("it would get no offers. " + terms.refusal);
      continue;
    }
    bool moves = false;
    for (const auto& [asked, role] : terms.roles) {
      const std::string subject = "in role " + words::quote(asked) + " (rule " + role.rule->name + "), ";
      for (const std::string& change : changes_in_role(survey, framework, role))
        row.add_changes(terms.roles.size() > 1 ? subject + change : change);
      moves = moves || changes_real_role(framework, role);
    }
    if (moves && !lack.empty())
      row.add_changes("its role changes only when its scheduler next subscribes, as " + lack);
  }
}

}  // namespace mpp
