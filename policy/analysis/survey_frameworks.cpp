#include <algorithm>
#include <set>

#include "policy/analysis/keys.h"
#include "policy/analysis/presumptions.h"
#include "policy/analysis/survey.h"
#include "policy/engine/offer_stages.h"
#include "policy/engine/terms.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

class FrameworkSurveyor {
 public:
  explicit FrameworkSurveyor(const Survey& survey)
      : view_(survey.view), cluster_(survey.policy, view_), now_(survey.now) {}

  [[nodiscard]] std::vector<std::string> changes(const PresumedFramework& framework) const {
    const Terms& terms = *framework.terms;
    if (!terms.refusal.empty()) return {"it would get no offers. " + terms.refusal};
    std::vector<std::string> all;
    for (const auto& [asked, role] : terms.roles) {
      const std::string subject = "in role " + words::quote(asked) + " (rule " + role.rule->name + "), ";
      for (const std::string& change : role_changes(framework, role)) {
        all.push_back(terms.roles.size() > 1 ? subject + change : change);
      }
    }
    return all;
  }

 private:
  [[nodiscard]] std::vector<std::string> role_changes(const PresumedFramework& framework,
                                                      const RoleTerms& role) const {
    const FrameworkRecord& record = framework.record;
    const Terms& terms = *framework.terms;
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
      changes.push_back(framework.role_now_called(role.real) == &role
                            ? "it keeps role " + real + ", if it asks the proxy for " + asked
                            : "role " + asked + " becomes " + real);
    }
    const mesos::FrameworkInfo& info = record.asked().framework_info();
    add_agent_changes(framework, role, changes);
    for (const Key& key : keys_of(*role.rule)) {
      if (!key.effect.empty() && key.name != "constraints") changes.push_back("its rule " + key.effect);
    }
    for (const EntryInForce& in_force : role.entries) {
      if (in_force.entry != role.rule)
        changes.push_back("guard " + words::quote(in_force.entry->name) + " applies to it");
    }
    if (const Rule* other =
            earlier_rule_by_connection(*terms.policy, *role.rule, {info, record.peer(), &role.asked})) {
      changes.push_back("rule " + words::quote(other->name) +
                        " may match it first, depending on its connection");
    }
    return changes;
  }

  void add_agent_changes(const PresumedFramework& framework, const RoleTerms& role,
                         std::vector<std::string>& changes) const {
    const std::string& id = framework.record.asked().framework_info().id().value();
    const Terms& terms = *framework.terms;
    std::size_t offered = 0;
    std::set<std::string_view> hidden;  // by the policy, and not by the master
    for (const auto& [agent_id, agent] : view_.agents()) {
      OfferCase offer{cluster_.cluster_context(), terms, &role, id, {}, now_};
      const Decision decision = judge_idle_agent(offer, agent);
      offered += decision.passes();
      if (!decision.passes() && row_of(decision.reason).kind == ReasonRow::Kind::kDrop)
        hidden.insert(agent_id);
    }
    if (offered < view_.agents().size()) {
      changes.push_back("it is offered " + std::to_string(offered) + " of " +
                        words::count(view_.agents().size(), "agent"));
    }
    std::size_t stranded = 0;
    for (const TaskList::Entry* task : view_.tasks().of_framework(id)) {
      stranded +=
          hidden.contains(task->second.agent_id) &&
          (terms.roles.size() == 1 || framework.role_now_called(task->second.footprint->role) == &role);
    }
    if (stranded > 0)
      changes.push_back(words::count(stranded, "task") +
                        " would go on running on agents that it is no longer offered");
  }

  const ClusterView& view_;
  const IdleCluster cluster_;
  Time now_;
};

}  // namespace

void survey_frameworks(Survey& survey, const MasterAbilities& master) {
  const FrameworkSurveyor surveyor(survey);
  const std::string lack = master.lacks(MasterAbilities::Feature::kUpdateFramework);
  for (const auto& entry : survey.frameworks) {
    const PresumedFramework& framework = entry.second;
    report::Check::Framework& row = *survey.out.add_frameworks();
    row.set_id(entry.first);
    row.set_name(framework.record.asked().framework_info().name());
    row.set_rule(framework.terms->rule->name);
    for (std::string& change : surveyor.changes(framework)) row.add_changes(std::move(change));
    const auto moves = [&](const auto& asked) {
      const RoleTerms& role = asked.second;
      return role.admitted() && role.asked != role.real && framework.role_now_called(role.real) != &role;
    };
    if (!lack.empty() && std::ranges::any_of(framework.terms->roles, moves))
      row.add_changes("its role changes only when its scheduler next subscribes, as " + lack);
  }
}

}  // namespace mpp
