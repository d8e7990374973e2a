#include <algorithm>
#include <deque>
#include <set>

#include "policy/engine/resolve.h"
#include "policy/explain/clipped.h"
#include "policy/explain/parts.h"
#include "policy/mesos/roles.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

using Shortages = std::vector<report::Explanation::Cause>;  // one for each funnel that leaves no agent

void add_absence(Draft& draft) {
  const FrameworkRecord* record = draft.governor.frameworks().record(draft.id);
  draft.blame("away", record == nullptr || record->has_left_at()
                          ? "It has left, and its own failover time-out is running."
                          : "It is not subscribed now. The failover grace keeps its tasks.");
  add_ending_causes(draft);
}

std::string rejection_text(const Draft& draft, const RecentFindings::Rejection& rejection) {
  if (rejection.reason == name_of(Reason::kMaster))
    return "The master refused its subscription: " + rejection.detail;
  if (!draft.out.framework().former_policy()) return "Its subscription was rejected: " + rejection.detail;
  const bool admitted = resolve(draft.governor.policy(), rejection.record, draft.now)->refusal.empty();
  return std::string(
             "A former policy rejected its subscription, and it has not tried again. The one in force ") +
         (admitted ? "admits its roles" : "rejects it too") + ". It was told: " + rejection.detail;
}

// A user learns neither real roles nor audited entries, and whoever was turned away learns no rule.
void abridge_summary(report::Framework& framework, const RecentFindings::Rejection* rejection) {
  framework.clear_audit();
  if (rejection != nullptr) {
    framework.clear_rule();
    framework.clear_rule_line();
    // A failed attempt records a principal only if it exists, which a user must not learn.
    if (rejection->reason == name_of(Reason::kAuthentication)) framework.clear_principal();
  }
  for (report::Role& role : *framework.mutable_roles()) {
    role.clear_given();
    role.clear_audited();
  }
}

void add_skipped_rules(Draft& draft, const RosterEntry& entry, const Placement& placement) {
  const std::vector<std::string> asked = roles_of(*entry.info);
  const auto is_governed = [&](const std::string& role) {
    return placement.terms && placement.terms->roles.at(role).rule == placement.rule;
  };
  const auto governed = std::ranges::find_if(asked, is_governed);
  const std::string* role = governed != asked.end() ? &*governed : asked.empty() ? nullptr : &asked.front();
  for (const Rule& rule : placement.policy->rules) {
    if (&rule == placement.rule) break;
    report::Explanation::SkippedRule& skipped = *draft.out.add_skipped_rules();
    skipped.set_rule(rule.name);
    skipped.set_line(rule.place.line);
    const std::string why = why_not(rule.match, {*entry.info, entry.record->peer(), role});
    skipped.set_why(!why.empty() ? clipped(why)
                    : rule.audit ? "it matches, and is in audit mode"
                                 : "it governs another role");
  }
}

void add_history(Draft& draft, const RecentFindings::History& history) {
  for (const RecentFindings::Tally& tally : history.tallies) {
    if (tally.policy_hash == draft.out.policy_hash() && (!tally.drops.audit() || draft.user == nullptr))
      *draft.out.add_drops() = tally.drops;
  }
  for (auto kept = history.refusals.rbegin(); kept != history.refusals.rend(); ++kept) {
    report::Explanation::Refusal& refusal = *draft.out.add_refusals() = *kept;
    // The master's words may name a real role.
    if (draft.user != nullptr && kept->reason() == name_of(Reason::kUpdate))
      refusal.set_detail("an update of the framework was refused");
  }
}

void add_audited_refusals(const Draft& draft, const RecentFindings::History& history,
                          report::Explanation& part) {
  for (auto kept = history.audited.rbegin(); kept != history.audited.rend(); ++kept) {
    if (kept->refusal.rule() != part.framework().rule()) continue;
    report::Explanation::Refusal& refusal = *part.add_refusals() = kept->refusal;
    if (kept->policy_hash == draft.governor.policy()->hash) continue;
    refusal.clear_line();
    refusal.set_detail(refusal.detail() + " (before the policy was last changed)");
  }
}

// One funnel for each set of roles that have the same entries, and one for each audited entry.
Job add_funnels(Draft& draft, const Terms& terms, Shortages& shortages, UsableAgents& usable) {
  constexpr std::size_t kMostFunnels = 8;
  std::vector<std::vector<const RoleTerms*>> groups, trials;
  const auto add_to = [](auto& all, const RoleTerms& role) {
    const auto alike = std::ranges::find_if(all, [&](const auto& group) {
      return group.front()->entries == role.entries && group.front()->audited == role.audited;
    });
    if (alike != all.end()) return alike->push_back(&role);
    if (all.size() < kMostFunnels) all.push_back({&role});
  };
  std::deque<RoleTerms>
      bystanders;  // its present terms, tried against others' audited `dedicated` or `whole_agent`
  for (const bool own_rule : {true, false}) {
    for (const auto& [asked, role] : terms.roles) {
      if ((role.rule == terms.rule) != own_rule) continue;
      if (role.admitted()) add_to(groups, role);
      for (const RoleTerms& trial : role.trials) add_to(trials, trial);
      for (const Rule* rule : draft.governor.cluster_context().summary.audited) {
        if (!role.admitted() || bystanders.size() >= kMostFunnels ||
            std::ranges::count(role.trials, rule, &RoleTerms::audited) > 0)
          continue;
        bystanders.emplace_back(role).audited = rule;
        add_to(trials, bystanders.back());
      }
    }
  }
  for (const auto& roles : groups) {
    report::Explanation& part = &roles == &groups.front() ? draft.out : *draft.out.add_other_roles();
    for (const RoleTerms* role : roles) part.add_roles(clipped(role->asked));
    report::Explanation::Cause shortage;
    co_yield add_funnel(draft, terms, roles, part, shortage, usable);
    if (&part != &draft.out) {
      part.mutable_framework()->set_rule(roles.front()->rule->name);
      part.set_verdict(shortage.has_text() ? shortage.text() : agents_text("It may be offered", part));
    }
    if (!shortage.has_text()) continue;
    if (groups.size() > 1)
      shortage.set_text("In role " + words::quote(roles.front()->asked) + ": " + shortage.text());
    shortages.push_back(std::move(shortage));
  }
  if (draft.user != nullptr) co_return;
  for (const auto& roles : trials) {
    report::Explanation& part = *draft.out.add_audited();
    co_yield add_preview(draft, terms, roles, part);
    if (const auto* history = draft.recent.history(draft.id)) add_audited_refusals(draft, *history, part);
  }
}

// For a user who cannot read the policy, and has not seen the framework's own log.
void add_messages(Draft& draft, const Session& session) {
  std::set<const Entry*> told;
  for (const auto& [asked, role] : session.terms()->roles) {
    for (const EntryInForce& in_force : role.entries) {
      const Entry& entry = *in_force.entry;
      if (entry.message.empty() || entry.place.order || !role.admitted() || !told.insert(&entry).second)
        continue;
      draft.mention("message", "The message of " + title_of(entry) + ": " + entry.message);
    }
  }
}

void add_suppression(Draft& draft, const Session& session) {
  if (draft.out.framework().roles().empty())
    return draft.blame("suppressed", "It has subscribed to no role.");
  if (session.terms()->is_held()) return;
  if (!session.wants_offers())
    return draft.blame("suppressed", "It has suppressed offers, and gets none until it revives.");
  for (const report::Role& role : draft.out.framework().roles()) {
    if (role.suppressed())
      draft.mention("suppressed", "It has suppressed offers for role " + words::quote(role.asked()) + ".");
  }
}

void add_agent_shortage(Draft& draft, const Session& session, const Shortages& shortages) {
  if (!draft.governor.view().known()) {
    std::string text =
        "Agents cannot be counted, because the master's operator API is not answering the proxy";
    if (draft.user == nullptr && !draft.view_error.empty()) text += ": " + draft.view_error;
    return draft.mention("view_unknown", text + ".");
  }
  if (draft.governor.view().agents().empty()) return draft.blame("no_agents", "The cluster has no agents.");
  // The funnel is of idle agents, and an offer of a busy one may pass where that of an idle one does not.
  const bool everywhere =
      std::ssize(shortages) > draft.out.other_roles_size() && session.offers().held().empty();
  for (const report::Explanation::Cause& shortage : shortages)
    draft.blame_if(everywhere, shortage.kind(), shortage.text());
}

// The verdict where nothing keeps all offers away.
void add_fallback_verdict(Draft& draft) {
  constexpr double kLately = 600;
  if (!draft.out.refusals().empty() && epoch_seconds(draft.now) - draft.out.refusals(0).time() < kLately) {
    draft.conclude("The proxy recently refused one of its requests: " + draft.out.refusals(0).detail());
  }
  const report::Explanation::Drops* worst = nullptr;
  for (const report::Explanation::Drops& drops : draft.out.drops()) {
    if (!drops.audit() && (worst == nullptr || drops.offers() > worst->offers())) worst = &drops;
  }
  const RecentFindings::History* history = draft.recent.history(draft.id);
  const bool never_served = history == nullptr || history->last_offer == Time();
  if (worst != nullptr &&
      (draft.out.framework().state() == name_of(RosterEntry::State::kStarved) || never_served)) {
    draft.conclude("Its offers are being dropped, most of them for " +
                   (worst->has_constraint() ? (worst->has_line() ? "line " + std::to_string(worst->line())
                                                                 : "order " + words::quote(worst->rule())) +
                                                  " (" + worst->constraint() + ")"
                                            : worst->reason()) +
                   ".");
  }
  std::string cut;  // what makes the offers small that it declines
  for (const report::Explanation::Cause& cause : draft.out.causes()) {
    const bool cuts =
        cause.kind() == "limit" || cause.kind() == "quota_limit" || cause.kind() == "pool_empty";
    if (cuts && cut.empty()) cut = cause.text() + ' ';
    if (cause.kind() == "declining") draft.conclude(cut + cause.text());
  }
  if (!draft.out.has_agents()) return draft.conclude("No cause is known, and agents cannot be counted now.");
  const std::string where =
      draft.out.other_roles().empty() ? "It" : "In role " + words::quote(draft.out.roles(0)) + " it";
  draft.conclude(agents_text(where + " may be offered", draft.out) +
                 " The policy allows these agents. The master decides when it offers them.");
}

void add_causes(Draft& draft, const Session& session, const Shortages& shortages,
                const UsableAgents& usable) {
  if (!session.terms()->refusal.empty()) {
    draft.blame("rejected", "The policy now rejects it, so it keeps its tasks and gets no offers: " +
                                session.terms()->refusal);
  }
  add_order_causes(draft, *session.terms());
  if (!draft.master_up) draft.blame("master_down", "The proxy cannot reach a leading master.");
  add_suppression(draft, session);
  add_room_causes(draft, session);
  add_ending_causes(draft);
  add_agent_shortage(draft, session, shortages);
  add_quota_causes(draft, session);
  add_call_causes(draft, session);
  if (!session.negotiation().refusal().empty()) {
    draft.mention(
        "old_policy",
        "It stays in the roles of an earlier policy, because the master has not taken the new ones" +
            (draft.user == nullptr ? ": " + session.negotiation().refusal() : "."));
  }
  for (const report::Role& role : draft.out.framework().roles()) {
    if (!role.has_refusal() || !session.terms()->refusal.empty() || session.terms()->is_held()) continue;
    draft.mention("rejected_role",
                  "It gets no offers in role " + words::quote(role.asked()) + ". " + role.refusal());
  }
  if (session.offers().history().withheld_recently(draft.now)) {
    draft.mention(
        "reservations_withheld",
        "Reservations were withheld from its offers: they hold another scheduler's volumes or labels.");
  }
  add_offer_causes(draft, session, usable);
  if (draft.user != nullptr) add_messages(draft, session);
  add_fallback_verdict(draft);
}

// For a framework that was subscribed under these terms, and may leave while agents are counted.
// NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine must own its arguments
Job explain_subscribed(Draft draft, std::shared_ptr<const Terms> terms) {
  Shortages shortages;
  UsableAgents usable;
  co_yield add_funnels(draft, *terms, shortages, usable);
  Session* const* session = find_in(draft.governor.sessions(), draft.id);
  session != nullptr ? add_causes(draft, **session, shortages, usable) : add_absence(draft);
}

}  // namespace

Job explain_framework(Draft draft, const RosterEntry& entry) {
  report::Explanation& out = draft.out;
  *out.mutable_framework() = summary_of(entry, draft.governor);
  const Placement placement = placement_of(entry, draft.governor);
  out.set_policy_hash(placement.policy->hash);
  if (draft.user == nullptr) {
    out.set_policy_file(placement.policy->file);
    if (placement.rule != nullptr) add_skipped_rules(draft, entry, placement);
  } else {
    abridge_summary(*out.mutable_framework(), entry.rejection);
  }
  if (placement.rule == nullptr) {
    draft.blame("ungoverned", "It is subscribed at the master itself, so no rule governs it.");
    add_ending_causes(draft);
  } else if (entry.rejection != nullptr) {
    draft.blame("rejected", rejection_text(draft, *entry.rejection));
  } else {
    if (const auto* history = draft.recent.history(draft.id)) add_history(draft, *history);
    if (entry.session != nullptr) return explain_subscribed(std::move(draft), entry.session->terms());
    add_absence(draft);
  }
  return {};
}

}  // namespace mpp
