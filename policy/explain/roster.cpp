#include "policy/explain/roster.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "policy/engine/terms.h"
#include "policy/explain/clipped.h"
#include "policy/explain/ungoverned.h"
#include "policy/mesos/roles.h"

namespace mpp {
namespace {

RosterEntry::State state_of(const Session& session, Time now) {
  using State = RosterEntry::State;
  if (!session.terms()->refusal.empty()) return State::kBarred;
  if (session.terms()->is_held()) return State::kHeld;
  if (session.starved(now)) return State::kStarved;
  const auto waits_for_room = [&](const auto& role) {
    const OfferGate::Role* gate = session.offers().gate().role(role.first);
    return gate != nullptr && gate->room.waiting_since() <= now - OfferHistory::kPatience;
  };
  const CallRate::Delay& delay = session.call_rate().last_delay();
  const bool calls_wait =
      delay.length >= OfferHistory::kPatience && now - delay.seen < OfferHistory::kPatience;
  if (session.unserved(now) || calls_wait || std::ranges::any_of(session.terms()->by_real, waits_for_room))
    return State::kWaiting;
  return session.wants_offers() ? State::kSubscribed : State::kSuppressed;
}

void add_roles(const RosterEntry& entry, const Terms* terms, report::Framework& out) {
  std::set<std::string_view> suppressed;
  if (entry.session != nullptr) {
    const auto& names = entry.record->asked().suppressed_roles();
    suppressed.insert(names.begin(), names.end());
  }
  for (const std::string& asked : roles_of(*entry.info)) {
    report::Role& role = *out.add_roles();
    role.set_asked(clipped(asked));
    if (suppressed.contains(asked)) role.set_suppressed(true);
    const RoleTerms* own = terms ? find_in(terms->roles, asked) : nullptr;
    if (entry.rejection != nullptr) {
      if (const std::string* real = find_in(entry.record->real_roles(), asked)) role.set_given(*real);
    }
    if (!own) continue;
    if (own->lens) role.set_given(clipped(own->real));
    role.set_rule(own->rule->name);
    if (!own->admitted()) role.set_refusal(clipped(own->refusal));
    for (const EntryInForce& in_force : own->entries) {
      if (in_force.entry->is_guard) role.add_guards(in_force.entry->name);
    }
    for (const RoleTerms& trial : own->trials) {
      if (trial.audited != &all_audited()) role.add_audited(trial.audited->name);
      out.set_audit(true);
    }
  }
}

}  // namespace

bool RosterEntry::operator<(const RosterEntry& other) const {
  return std::tie(state, info->name(), id) < std::tie(other.state, other.info->name(), other.id);
}

std::string_view name_of(RosterEntry::State state) {
  constexpr std::string_view kStateNames[] = {"starved",    "barred", "rejected",   "held",      "waiting",
                                              "ungoverned", "away",   "subscribed", "suppressed"};
  return kStateNames[static_cast<std::size_t>(state)];
}

std::vector<RosterEntry> roster(const Governor& governor, const RecentFindings& recent, Time now) {
  using State = RosterEntry::State;
  std::vector<RosterEntry> entries;
  for (const auto& [id, session] : governor.sessions()) {
    const FrameworkRecord& record = session->record();
    entries.push_back({state_of(*session, now), &record.asked().framework_info(), id, &record, session});
  }
  std::set<std::string_view> direct;
  if (governor.view().known()) {
    for (const mesos::FrameworkInfo* info : ungoverned_frameworks(governor)) {
      entries.push_back({State::kUngoverned, info, info->id().value()});
      direct.insert(info->id().value());
    }
  }
  for (const auto& [id, record] : governor.records()) {
    if (governor.sessions().contains(id) || direct.contains(id)) continue;
    entries.push_back({State::kAway, &record.asked().framework_info(), id, &record});
  }
  for (const RecentFindings::Rejection& rejection : recent.rejections()) {
    const mesos::FrameworkInfo& info = rejection.record.asked().framework_info();
    const auto live = governor.sessions().find(info.id().value());
    if (live != governor.sessions().end() && !live->second->terms()->refusal.empty()) continue;
    entries.push_back({State::kRejected, &info, info.id().value(), &rejection.record, nullptr, &rejection});
  }
  return entries;
}

Placement placement_of(const RosterEntry& entry, const Governor& governor) {
  if (entry.rejection != nullptr) {
    const Policy& policy = *entry.rejection->policy;
    const auto rule = std::ranges::find(policy.rules, entry.rejection->rule, &Rule::name);
    return {&policy, rule != policy.rules.end() ? &*rule : &policy.unmatched};
  }
  if (entry.record == nullptr) return {governor.policy().get(), nullptr};
  const Terms& terms = *governor.frameworks().terms(entry.id);
  return {terms.policy.get(), terms.rule, &terms};
}

report::Framework summary_of(const RosterEntry& entry, const Governor& governor) {
  report::Framework out;
  out.set_id(clipped(entry.id));
  out.set_name(clipped(entry.info->name()));
  out.set_state(std::string(name_of(entry.state)));
  out.set_user(clipped(entry.info->user()));
  const auto [policy, rule, terms] = placement_of(entry, governor);
  out.set_audit(false);
  add_roles(entry, terms, out);
  if (rule == nullptr) return out;

  const Peer& peer = entry.record->peer();
  out.set_rule(rule->name);
  const bool by_policy = entry.rejection == nullptr || entry.rejection->reason == name_of(Reason::kRejected);
  if (by_policy && policy->hash != governor.policy()->hash) out.set_former_policy(true);
  if (rule->place.line > 0) out.set_rule_line(rule->place.line);
  out.set_protocol(std::string(protocol_of(peer).name));
  if (const std::string* principal = Applicant{*entry.info, peer}.principal())
    out.set_principal(clipped(*principal));
  out.set_source(peer.source());
  out.set_listener(peer.listener());
  return out;
}

}  // namespace mpp
