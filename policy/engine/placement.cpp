#include "policy/engine/placement.h"

#include <algorithm>
#include <map>

#include "policy/engine/decision.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

std::string role_text(const RoleTerms& role) {
  return role.real == role.asked ? role.asked : role.asked + " as " + role.real;
}

}  // namespace

std::string placement_text(const Terms& terms) {
  std::string text = terms.rule->name + '\n' + terms.refusal;
  const auto add = [&](const RoleTerms& role) {
    text += '\n' + role.rule->name + '\n' + role_text(role) + '\n' + role.refusal;
  };
  for (const auto& [asked, role] : terms.roles) {
    add(role);
    for (const RoleTerms& trial : role.trials) {
      if (trial.rule == trial.audited) add(trial);
    }
  }
  return text;
}

void report_placement(const Terms& terms, bool subscribed, const ReportOnRole& report) {
  using Kind = Finding::Kind;
  if (subscribed) {
    std::map<std::string_view, std::vector<const RoleTerms*>> by_rule;
    for (const auto& [asked, role] : terms.roles) {
      if (role.lens) by_rule[role.rule->name].push_back(&role);
    }
    for (const auto& [name, roles] : by_rule) {
      std::vector<std::string> names;
      for (const RoleTerms* role : roles) names.push_back(role_text(*role));
      report(Kind::kSubscribed, roles.front(), {.detail = words::join(names)});
      const auto is_mapped = [](const RoleTerms* role) { return role->real != role->asked; };
      if (std::ranges::any_of(roles, is_mapped)) report(Kind::kRewrite, roles.front(), {"role"});
    }
    if (by_rule.empty()) report(Kind::kSubscribed, nullptr, {});
  }
  if (!terms.rules) return;  // nothing is decided until the master has answered

  const std::string_view rejected = name_of(Reason::kRejected);
  if (!terms.refusal.empty())
    report(Kind::kRejection, nullptr, {.reason = rejected, .detail = terms.refusal});
  for (const auto& [asked, role] : terms.roles) {
    if (!role.admitted() && terms.refusal.empty() && holding_order(role) == nullptr) {
      report(Kind::kRefusal, &role, {rejected, asked, "it gets no offers in this role. " + role.refusal});
    }
    for (const RoleTerms& trial : role.trials) {
      const std::string_view reject = row_of(Reason::kRejected).audit_kind;
      if (!is_tried(*trial.rule, trial.audited)) continue;
      if (!trial.admitted()) {
        const std::string why = trial.rule->reject ? "would be rejected: " + *trial.rule->reject
                                                   : "would be refused. " + trial.refusal;
        const RoleTerms& together = role.trials.front();
        const bool only_alone = together.audited == &all_audited() && together.admitted();
        report(
            Kind::kAudit, &role,
            {trial.rule->reject ? reject : kAuditOfRole, asked,
             only_alone
                 ? "would be admitted if all audited entries were enforced; under this rule alone it " + why
                 : why,
             trial.audited, nullptr, !only_alone});
      } else if (!role.admitted()) {
        report(
            Kind::kAudit, &role,
            {reject, asked, "would be admitted, and run " + role_text(trial), trial.audited, nullptr, false});
      } else if (trial.real != role.real) {
        report(Kind::kAudit, &role,
               {kAuditOfRole, asked, "would run " + role_text(trial), trial.audited, nullptr, false});
      }
    }
  }
}

}  // namespace mpp
