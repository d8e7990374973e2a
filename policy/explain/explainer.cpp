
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

class Explainer {
 public:
  explicit Explainer(Draft draft)
      : draft_(std::move(draft)),
        evidence_(draft_.evidence),
        governor_(evidence_.governor),
        out_(draft_.out) {}

  void begin(const RosterEntry& entry) {
    *out_.mutable_framework() = summary_of(entry, governor_);
    const Placement placement = placement_of(entry, governor_);
    for_administrator() ? out_.set_policy_file(placement.policy->file) : abridge_summary(entry.rejection);
    out_.set_policy_hash(placement.policy->hash);
    if (placement.rule == nullptr) {
      draft_.blame("ungoverned", "It is subscribed at the master itself, so no rule governs it.");
      return add_ending_causes(draft_);
    }
    if (for_administrator()) add_skipped_rules(entry, placement);
    if (entry.rejection != nullptr) return draft_.blame("rejected", rejection_text(*entry.rejection));
    add_history();
    if (entry.session == nullptr) add_absence();
  }

  // For a framework that was subscribed under these terms at `begin`.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a coroutine must own its arguments
  static Job finish(Explainer self, std::shared_ptr<const Terms> terms) {
    co_yield self.add_funnels(*terms);
    Session* const* session = find_in(self.governor_.sessions(), self.draft_.id);
    session != nullptr ? self.add_causes(**session) : self.add_absence();
  }

 private:
  [[nodiscard]] bool for_administrator() const { return draft_.user == nullptr; }

  [[nodiscard]] const RecentFindings::History* history() const { return evidence_.recent.history(draft_.id); }

  void add_absence() {
    const FrameworkRecord* record = governor_.frameworks().record(draft_.id);
    draft_.blame("away", record == nullptr || record->has_left_at()
                             ? "It has left, and its own failover time-out is running."
                             : "It is not subscribed now. The failover grace keeps its tasks.");
    add_ending_causes(draft_);
  }

  [[nodiscard]] std::string rejection_text(const RecentFindings::Rejection& rejection) const {
    if (rejection.reason == name_of(Reason::kMaster))
      return "The master refused its subscription: " + rejection.detail;
    if (!out_.framework().former_policy()) return "Its subscription was rejected: " + rejection.detail;
    const bool admitted = resolve(governor_.policy(), rejection.record, evidence_.now)->refusal.empty();
    return std::string(
               "A former policy rejected its subscription, and it has not tried again. The one in force ") +
           (admitted ? "admits its roles" : "rejects it too") + ". It was told: " + rejection.detail;
  }

  // A user learns neither real roles nor audited entries, and whoever was turned away learns no rule.
  void abridge_summary(const RecentFindings::Rejection* rejection) {
    report::Framework& framework = *out_.mutable_framework();
    framework.clear_audit();
    if (rejection != nullptr) {
      framework.clear_rule();
      framework.clear_rule_line();
      // Only a principal that exists is kept of a failed attempt.
      if (rejection->reason == name_of(Reason::kAuthentication)) framework.clear_principal();
    }
    for (report::Role& role : *framework.mutable_roles()) {
      role.clear_given();
      role.clear_audited();
    }
  }

  void add_skipped_rules(const RosterEntry& entry, const Placement& placement) {
    const std::vector<std::string> asked = roles_of(*entry.info);
    const auto is_governed = [&](const std::string& role) {
      return placement.terms && placement.terms->roles.at(role).rule == placement.rule;
    };
    const auto governed = std::ranges::find_if(asked, is_governed);
    const std::string* role = governed != asked.end() ? &*governed : asked.empty() ? nullptr : &asked.front();
    for (const Rule& rule : placement.policy->rules) {
      if (&rule == placement.rule) break;
      report::Explanation::SkippedRule& skipped = *out_.add_skipped_rules();
      skipped.set_rule(rule.name);
      skipped.set_line(rule.place.line);
      const std::string why = why_not(rule.match, {*entry.info, entry.record->peer(), role});
      skipped.set_why(!why.empty() ? clipped(why)
                      : rule.audit ? "it matches, and is in audit mode"
                                   : "it governs another role");
    }
  }

  void add_history() {
    if (history() == nullptr) return;
    for (const RecentFindings::Tally& tally : history()->tallies) {
      if (tally.policy_hash == out_.policy_hash() && (!tally.drops.audit() || for_administrator()))
        *out_.add_drops() = tally.drops;
    }
    for (auto kept = history()->refusals.rbegin(); kept != history()->refusals.rend(); ++kept) {
      report::Explanation::Refusal& refusal = *out_.add_refusals() = *kept;
      // The master's words may name a real role.
      if (!for_administrator() && kept->reason() == name_of(Reason::kUpdate))
        refusal.set_detail("an update of the framework was refused");
    }
  }

  void add_audited_refusals(report::Explanation& part) const {
    if (history() == nullptr) return;
    for (auto kept = history()->audited.rbegin(); kept != history()->audited.rend(); ++kept) {
      if (kept->refusal.rule() != part.framework().rule()) continue;
      report::Explanation::Refusal& refusal = *part.add_refusals() = kept->refusal;
      if (kept->policy_hash == governor_.policy()->hash) continue;
      refusal.clear_line();
      refusal.set_detail(refusal.detail() + " (before the policy was last changed)");
    }
  }

  void add_causes(const Session& session) {
    if (!session.terms()->refusal.empty()) {
      draft_.blame("rejected", "The policy now rejects it, so it keeps its tasks and gets no offers: " +
                                   session.terms()->refusal);
    }
    add_order_causes(draft_, *session.terms());
    if (!evidence_.master_up) draft_.blame("master_down", "The proxy cannot reach a leading master.");
    add_suppression(session);
    add_room_causes(draft_, session);
    add_ending_causes(draft_);
    add_agent_shortage(session);
    add_quota_causes(draft_, session);
    add_call_causes(draft_, session);
    if (!session.negotiation().refusal().empty()) {
      draft_.mention(
          "old_policy",
          "It stays in the roles of an earlier policy, because the master has not taken the new ones" +
              (for_administrator() ? ": " + session.negotiation().refusal() : "."));
    }
    for (const report::Role& role : out_.framework().roles()) {
      if (!role.has_refusal() || !session.terms()->refusal.empty() || session.terms()->is_held()) continue;
      draft_.mention("rejected_role",
                     "It gets no offers in role " + words::quote(role.asked()) + ". " + role.refusal());
    }
    if (session.offers().history().withheld_recently(evidence_.now)) {
      draft_.mention(
          "reservations_withheld",
          "Reservations were withheld from its offers: they hold another scheduler's volumes or labels.");
    }
    add_offer_causes(draft_, session, usable_agents_);
    if (!for_administrator()) add_messages(session);
    add_last_word();
  }

  // One funnel for each set of roles that have the same entries, and one for each audited entry.
  Job add_funnels(const Terms& terms) {
    constexpr std::size_t kMostFunnels = 8;
    std::vector<std::vector<const RoleTerms*>> groups, trials;
    const auto add_to = [](auto& all, const RoleTerms& role) {
      const auto alike = std::ranges::find_if(all, [&](const auto& group) {
        return group.front()->entries == role.entries && group.front()->audited == role.audited;
      });
      if (alike != all.end()) return alike->push_back(&role);
      if (all.size() < kMostFunnels) all.push_back({&role});
    };
    std::deque<RoleTerms> bystanders;  // as it is, beside an audited rule that would keep agents from it
    for (const bool own_rule : {true, false}) {
      for (const auto& [asked, role] : terms.roles) {
        if ((role.rule == terms.rule) != own_rule) continue;
        if (role.admitted()) add_to(groups, role);
        for (const RoleTerms& trial : role.trials) add_to(trials, trial);
        for (const Rule* rule : governor_.cluster_context().summary.audited) {
          if (!role.admitted() || bystanders.size() >= kMostFunnels ||
              std::ranges::count(role.trials, rule, &RoleTerms::audited) > 0)
            continue;
          bystanders.emplace_back(role).audited = rule;
          add_to(trials, bystanders.back());
        }
      }
    }
    for (const auto& roles : groups) {
      report::Explanation& part = &roles == &groups.front() ? out_ : *out_.add_other_roles();
      for (const RoleTerms* role : roles) part.add_roles(clipped(role->asked));
      report::Explanation::Cause shortage;
      co_yield add_funnel(draft_, terms, roles, part, shortage, usable_agents_);
      if (&part != &out_) {
        part.mutable_framework()->set_rule(roles.front()->rule->name);
        part.set_verdict(shortage.has_text() ? shortage.text() : agents_text("It may be offered", part));
      }
      if (!shortage.has_text()) continue;
      if (groups.size() > 1)
        shortage.set_text("In role " + words::quote(roles.front()->asked) + ": " + shortage.text());
      shortages_.push_back(std::move(shortage));
    }
    if (!for_administrator()) co_return;
    for (const auto& roles : trials) {
      report::Explanation& part = *out_.add_audited();
      co_yield add_preview(draft_, terms, roles, part);
      add_audited_refusals(part);
    }
  }

  // For a user who cannot read the policy, and has not seen the framework's own log.
  void add_messages(const Session& session) {
    std::set<const Entry*> told;
    for (const auto& [asked, role] : session.terms()->roles) {
      for (const EntryInForce& in_force : role.entries) {
        const Entry& entry = *in_force.entry;
        if (entry.message.empty() || entry.place.order || !role.admitted() || !told.insert(&entry).second)
          continue;
        draft_.mention("message", std::string("The message of ") + title_of(entry) + ": " + entry.message);
      }
    }
  }

  void add_suppression(const Session& session) {
    if (out_.framework().roles().empty()) return draft_.blame("suppressed", "It has subscribed to no role.");
    if (session.terms()->is_held()) return;
    if (!session.wants_offers())
      return draft_.blame("suppressed", "It has suppressed offers, and gets none until it revives.");
    for (const report::Role& role : out_.framework().roles()) {
      if (role.suppressed())
        draft_.mention("suppressed", "It has suppressed offers for role " + words::quote(role.asked()) + ".");
    }
  }

  void add_agent_shortage(const Session& session) {
    if (!governor_.view().known()) {
      std::string text =
          "Agents cannot be counted, because the master's operator API is not answering the proxy";
      if (for_administrator() && !evidence_.view_error.empty()) text += ": " + evidence_.view_error;
      return draft_.mention("view_unknown", text + ".");
    }
    if (governor_.view().agents().empty()) return draft_.blame("no_agents", "The cluster has no agents.");
    // The funnel is of idle agents, and an offer of a busy one may pass where that of an idle one does not.
    const bool everywhere =
        std::ssize(shortages_) > out_.other_roles_size() && session.offers().held().empty();
    for (const report::Explanation::Cause& shortage : shortages_) {
      everywhere ? draft_.blame(shortage.kind(), shortage.text())
                 : draft_.mention(shortage.kind(), shortage.text());
    }
  }

  // The verdict where nothing keeps all offers away.
  void add_last_word() {
    constexpr double kLately = 600;
    if (!out_.refusals().empty() && epoch_seconds(evidence_.now) - out_.refusals(0).time() < kLately) {
      draft_.conclude("The proxy recently refused one of its requests: " + out_.refusals(0).detail());
    }
    const report::Explanation::Drops* worst = nullptr;
    for (const report::Explanation::Drops& drops : out_.drops()) {
      if (!drops.audit() && (worst == nullptr || drops.offers() > worst->offers())) worst = &drops;
    }
    const bool never_served = history() == nullptr || history()->last_offer == Time();
    if (worst != nullptr &&
        (out_.framework().state() == name_of(RosterEntry::State::kStarved) || never_served)) {
      draft_.conclude("Its offers are being dropped, most of them for " +
                      (worst->has_constraint()
                           ? (worst->has_line() ? "line " + std::to_string(worst->line())
                                                : "order " + words::quote(worst->rule())) +
                                 " (" + worst->constraint() + ")"
                           : worst->reason()) +
                      ".");
    }
    std::string cut;  // what makes the offers small that it declines
    for (const report::Explanation::Cause& cause : out_.causes()) {
      const bool cuts =
          cause.kind() == "limit" || cause.kind() == "quota_limit" || cause.kind() == "pool_empty";
      if (cuts && cut.empty()) cut = cause.text() + ' ';
      if (cause.kind() == "declining") draft_.conclude(cut + cause.text());
    }
    if (!out_.has_agents()) return draft_.conclude("No cause is known, and agents cannot be counted now.");
    const std::string where =
        out_.other_roles().empty() ? "It" : "In role " + words::quote(out_.roles(0)) + " it";
    draft_.conclude(agents_text(where + " may be offered", out_) +
                    " The policy allows these agents. The master decides when it offers them.");
  }

  Draft draft_;
  const Evidence& evidence_;
  const Governor& governor_;
  report::Explanation& out_;
  std::vector<report::Explanation::Cause> shortages_;  // one for each funnel that leaves no agent
  UsableAgents usable_agents_;
};

}  // namespace

Job explain_framework(Draft draft, const RosterEntry& entry) {
  Explainer explainer(std::move(draft));
  explainer.begin(entry);
  return entry.session ? Explainer::finish(std::move(explainer), entry.session->terms()) : Job();
}

}  // namespace mpp
