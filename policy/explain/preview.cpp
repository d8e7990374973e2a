// What would change for a framework if an audited rule or guard were enforced: its roles, the agents that it
// is offered, its room under limits, and the entries that apply to it.

#include <algorithm>

#include "policy/analysis/keys.h"
#include "policy/engine/terms.h"
#include "policy/explain/clipped.h"
#include "policy/explain/parts.h"
#include "policy/explain/roster.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

std::string role_change_text(const RoleTerms& now, const RoleTerms& then) {
  if (!then.admitted() || then.real == now.real) return "";
  const bool unmapped = then.real == then.asked && !now.real.empty();
  return "Role " + words::quote(then.asked) + (unmapped ? " would no longer become " : " would become ") +
         words::quote(unmapped ? now.real : then.real) + ". ";
}

// What the entries do that only `these` terms have.
std::string own_entries_text(const RoleTerms& these, const RoleTerms& those, const char* lead) {
  std::string text;
  for (const EntryInForce& in_force : these.entries) {
    const std::vector<std::string> effects = effects_of(*in_force.entry);
    if (those.has_entry(in_force.entry) || effects.empty()) continue;
    text += lead + title_of(*in_force.entry) + ", which " + words::join(effects, "; ") + '.';
  }
  return text;
}

// For a `part` that has its funnel. `obstacle` is why that leaves no agent, if it is so.
std::string offers_text(const Draft& draft, const RoleTerms& trial, std::string obstacle,
                        report::Explanation& part) {
  const std::string lack = lack_of_room(draft, trial);
  if (!lack.empty()) obstacle += (obstacle.empty() ? "" : " ") + lack;
  if (obstacle.empty()) return agents_text("It would be offered", part);
  part.mutable_framework()->set_state(std::string(name_of(RosterEntry::State::kStarved)));
  return "It would get no offers. " + obstacle;
}

}  // namespace

Job add_preview(Draft& draft, const Terms& terms, std::span<const RoleTerms* const> trials,
                report::Explanation& part) {
  const RoleTerms& then = *trials.front();
  const RoleTerms& now = terms.roles.at(then.asked);
  const Entry& audited = *then.audited;
  part.mutable_framework()->set_rule(audited.name);
  if (audited.place.line > 0) part.mutable_framework()->set_rule_line(audited.place.line);

  std::string verdict;
  for (const RoleTerms* trial : trials) {
    part.add_roles(clipped(trial->asked));
    verdict += role_change_text(terms.roles.at(trial->asked), *trial);
  }
  if (then.admitted()) {
    if (std::ranges::all_of(trials, [](const RoleTerms* role) { return role->lens != nullptr; })) {
      report::Explanation::Cause shortage;
      UsableAgents usable;
      co_yield add_funnel(draft, terms, trials, part, shortage, usable);
      verdict += offers_text(draft, then, shortage.text(), part);
    } else {
      verdict += "It would be admitted.";
    }
    verdict += own_entries_text(then, now, " It would come under ") +
               own_entries_text(now, then, " It would leave ");
  } else if (then.rule == now.rule) {
    verdict = "Nothing would change, as it is rejected anyway.";
  } else {
    part.mutable_framework()->set_state(std::string(name_of(RosterEntry::State::kRejected)));
    verdict = "It would be rejected: " + clipped(then.rule->reject.value_or(then.refusal));
  }
  part.set_verdict(verdict);
  const bool one_of_several = !now.trials.empty() && now.trials.front().audited == &all_audited();
  draft.mention("audit",
                (&audited == &all_audited()
                     ? "If all audited entries were enforced: "
                     : "If " + title_of(audited) + (one_of_several ? " alone" : "") + " were enforced: ") +
                    verdict);
}

}  // namespace mpp
