#include "policy/protocol/offer_flow.h"

#include <algorithm>

#include "policy/engine/comparison.h"
#include "policy/mesos/repeated.h"
#include "policy/protocol/own_events.h"
#include "policy/text/words.h"

namespace mpp {

OfferFlow::OfferFlow(const LiveCluster& cluster, GovernedFramework& framework, SessionHost& host,
                     Suppression& suppression, InverseOffers& inverse_offers, std::function<void()> on_change)
    : cluster_(cluster),
      framework_(framework),
      host_(host),
      suppression_(suppression),
      inverse_offers_(inverse_offers),
      gate_(
          cluster,
          [this](const RoleTerms& role) {
            return suppression_.wants(role) && !suppression_.lacks_room(role.real);
          },
          std::move(on_change)) {}

void OfferFlow::start(Time now) {
  started_ = true;
  joined_.revive();
  history_.note_demand(now);
  follow_gate(now);
}

void OfferFlow::stop(bool rescind) {
  for (const std::string& id : rescind ? oldest_first() : std::vector<std::string>())
    host_.deliver(rescind_event(id));
  started_ = false;
  held_.clear();
  declines_.clear();
  gate_.clear();
}

HeldOffer* OfferFlow::usable(const std::string& id) {
  HeldOffer* offer = find_in(held_, id);
  return offer && !offer->spent ? offer : nullptr;
}

std::vector<std::string> OfferFlow::oldest_first() const {
  std::set<std::pair<Time, std::string_view>> by_age;
  for (const auto& [id, offer] : held_) {
    if (!offer.spent) by_age.emplace(offer.since, id);
  }
  return words::texts(by_age, [](const auto& offer) { return offer.second; });
}

bool OfferFlow::next_call(mesos::Call& call) {
  if (declines_.empty()) return false;
  auto& [seconds, ids] = *declines_.begin();
  call.set_type(mesos::Call::DECLINE);
  call.mutable_decline()->mutable_filters()->set_refuse_seconds(seconds);
  move_some_ids(ids, *call.mutable_decline()->mutable_offer_ids());
  if (ids.empty()) declines_.erase(declines_.begin());
  return true;
}

void OfferFlow::follow_gate(Time now) {
  gate_.follow(framework_.id(), framework_.terms, now);
  for (const auto& [real, joined] : framework_.terms->by_real) {
    if (!gate_.role(real)) suppression_.set_lacks_room(real, false);
  }
}

void OfferFlow::revive_all(bool show_all_again) {
  suppression_.revive_all();
  for (const auto& [real, joined] : framework_.terms->by_real) {
    if (show_all_again) gate_.revive(real);
  }
}

void OfferFlow::follow_terms(const Terms& old, Time now) {
  const Terms& terms = *framework_.terms;
  if (same_effect(old, terms)) return started_ ? follow_gate(now) : void();
  history_.note_new_terms();
  const bool shows_more = may_show_more(old, terms);
  if (shows_more || (framework_.record.filtered() && !same_entries(old, terms))) revive_all(shows_more);
  if (!started_) return;

  const std::vector<std::string> ids = oldest_first();
  for (const std::string& id : ids) gate_.count(held_.at(id), -1);
  for (auto& [real, role] : gate_.roles()) {
    for (std::string& id : role.parked.take_all()) decline(std::move(id), 0);
  }
  follow_gate(now);
  for (const std::string& id : ids) {
    const std::string& asked = held_.at(id).lens->shown;
    const RoleTerms* was = find_in(old.roles, asked);
    const RoleTerms* is = find_in(terms.roles, asked);
    recheck(id, was && is && same_additions(*was, *is), now);
  }
}

void OfferFlow::on_revive(const std::vector<std::string>& roles, Time now) {
  for (const std::string& asked : roles) {
    joined_.revive(asked);
    if (const RoleTerms* role = find_in(framework_.terms->roles, asked)) gate_.revive(role->real);
  }
  if (!roles.empty()) history_.note_revive(now);
}

OfferFlow::Judged OfferFlow::judge(mesos::Offer& offer, const JoinedRoles::Roles& roles,
                                   OfferGate::Occasion occasion, Time now) {
  ClusterContext cluster = *cluster_.context;
  if (occasion == OfferGate::Occasion::kRecheck) cluster.first_picks = nullptr;
  const auto admitted = std::ranges::find_if(roles, &RoleTerms::admitted);
  Judged judged{.role = admitted == roles.end() ? roles.front() : *admitted};
  OfferCase trial{cluster, *framework_.terms, judged.role, framework_.id(), agent_of(offer, cluster), now};
  if (judged.decision = judge_agent(trial); !judged.decision.passes()) return judged;
  if (roles.size() > 1) {
    trial.role = joined_.choose(roles, facts_of(offer), now);
    if (!trial.role) return {{Reason::kOwnConstraints}, judged.role};
    judged.role = trial.role;
  }

  trial.offer = &offer;
  trial.real = &judged.held.bytes;
  gate_.prepare(trial, occasion);
  judged.decision = shape_offer(trial);
  judged.redacted = trial.effect.redacted;
  judged.held.agent_id = offer.agent_id().value();
  judged.held.lens = judged.role->lens;
  judged.held.since = now;
  if (!trial.notes.empty()) judged.held.notes = std::make_unique<OfferNotes>(std::move(trial.notes));
  if (trial.effect.withheld) history_.note_withheld(now);
  return judged;
}

OfferFlow::Judged OfferFlow::judge_arrival(mesos::Offer& offer, bool roles_changing, Time now) {
  const auto& by_real = framework_.terms->by_real;
  cluster_.ledgers.view.owners().note_offer(offer, now);
  const bool described = cluster_.ledgers.executors.note_offer(framework_.id(), offer, now);
  // While the role changes, an offer without allocation_info may be for the old role or the new.
  const auto roles = offer.has_allocation_info() ? by_real.find(offer.allocation_info().role())
                     : roles_changing            ? by_real.end()
                                                 : by_real.begin();
  if (roles == by_real.end()) return {{Reason::kRoleChange}};
  gate_.note_arrival(roles->first);
  Judged judged = judge(offer, roles->second, OfferGate::Occasion::kArrival, now);
  // A launch on an executor that the proxy did not start can be judged only against the master's copy.
  const RoleTerms& role = *judged.role;
  if (judged.decision.passes() && !described && cluster_.ledgers.view.known() &&
      (role.governs_launches || role.limited)) {
    judged.decision = {Reason::kViewUnknown};
  }
  return judged;
}

// `offer` becomes what the framework would see.
OfferFlow::Judged OfferFlow::judge_again(const HeldOffer& held, mesos::Offer& offer,
                                         OfferGate::Occasion occasion, Time now) {
  offer.ParsePartialFromString(held.bytes);
  const RoleTerms* role = find_in(framework_.terms->roles, held.lens->shown);
  if (!role || !role->lens || !same_view(*role->lens, *held.lens)) return {{Reason::kRoleChange}};
  Judged judged = judge(offer, {role}, occasion, now);
  if (held.notes && judged.held.notes) judged.held.notes->inherit(*held.notes);
  return judged;
}

bool OfferFlow::on_offers(mesos::Event::Offers& event, bool roles_changing, Time now) {
  if (!started_) return false;
  auto& offers = *event.mutable_offers();
  gate_.sort(offers);
  const bool any = keep_if(offers, [&](mesos::Offer& offer) {
    if (const auto& by_real = framework_.terms->by_real;
        !by_real.empty() &&
        suppression_.suppressed_by_declines(offer.has_allocation_info() ? offer.allocation_info().role()
                                                                        : by_real.begin()->first)) {
      decline(offer.id().value(), filter_seconds({.reason = Reason::kBarred, .lasting = true}));
      suppression_.note_long_filter();
      return false;
    }
    Judged judged = judge_arrival(offer, roles_changing, now);
    if (!judged.decision.passes()) {
      drop(offer, judged, now);
      return false;
    }
    if (gate_.park(offer.id().value(), judged.held)) return false;
    show(offer, std::move(judged), now);
    return true;
  });
  gate_.end_arrivals();
  return any;
}

void OfferFlow::show(const mesos::Offer& offer, Judged judged, Time now) {
  const RoleTerms& role = *judged.role;
  HeldOffer& held = held_.insert_or_assign(offer.id().value(), std::move(judged.held)).first->second;
  for (const mesos::Resource& resource : offer.resources()) {
    const std::string_view name = resource.name();
    if (name == "cpus") held.cpus += size_of(resource);
    if (name == "mem") held.mem += size_of(resource);
  }
  gate_.note_shown(held, now);
  inverse_offers_.note_offer_shown(held.agent_id);
  history_.note_shown(now);

  if (judged.redacted) framework_.report(Finding::Kind::kRewrite, &role, {"redaction", offer.hostname()});
  framework_.report(Finding::Kind::kOfferForwarded, &role, {.subject = offer.hostname()});
  if (role.trials.empty() && cluster_.context->summary.audited.empty()) return;
  const OfferCase passed{*cluster_.context, *framework_.terms, &role, framework_.id(), {}, now};
  audit_offer(passed, held.bytes, offer,
              [&](const Entry& audited, const Decision& decision, const std::string& text) {
                const std::string_view kind =
                    row_of(decision.passes() ? Reason::kNothingShown : decision.reason).audit_kind;
                framework_.report(
                    Finding::Kind::kAuditedOffer, &role,
                    {kind, offer.hostname(), text, &audited, decision.constraint, !decision.passes()});
              });
}

void OfferFlow::drop(const mesos::Offer& offer, const Judged& judged, Time now) {
  const Decision& decision = judged.decision;
  const std::string& agent = offer.agent_id().value();
  const OfferNotes* notes = judged.held.notes.get();
  decline(offer.id().value(), gate_.note_dropped(agent, judged.role, decision, notes, now));
  if (decision.lasting || (notes && notes->wastes_overdraft) ||
      (decision.reason == Reason::kDeclined && !notes->cut_to.empty()))
    suppression_.note_long_filter();
  if (!cluster_.ledgers.view.agent(agent)) inverse_offers_.note_offer_dropped(agent, decision.lasting, held_);
  history_.note_dropped(decision, now);
  const Entry* entry = judged.role && judged.role->has_entry(decision.entry) ? decision.entry : nullptr;
  framework_.report(Finding::Kind::kOfferDropped, judged.role,
                    {name_of(decision.reason), offer.hostname(), {}, entry, decision.constraint});
}

bool OfferFlow::on_rescind(const std::string& id, Time now) {
  const auto offer = held_.find(id);
  if (offer == held_.end()) {
    for (auto& [real, role] : gate_.roles()) role.parked.erase(id);
    return false;
  }
  if (!offer->second.spent) gate_.note_rescinded(offer->second, now);
  held_.erase(offer);
  return true;
}

void OfferFlow::rescind(const std::string& id, double filter_seconds, Time now) {
  host_.deliver(rescind_event(id));
  decline(id, filter_seconds);
  (void)on_rescind(id, now);
}

// The caller has taken the offer out of the sums of its limits. This puts it back, and rescinds it if it
// would now be shown otherwise.
void OfferFlow::recheck(const std::string& id, bool may_stay, Time now) {
  HeldOffer& held = held_.at(id);
  mesos::Offer offer;
  Judged judged = may_stay ? judge_again(held, offer, OfferGate::Occasion::kRecheck, now) : Judged();
  const bool stays = may_stay && judged.decision.passes() && judged.held.bytes == held.bytes;
  if (stays && judged.held.notes) judged.held.notes->pools = held.notes ? held.notes->pools : Amounts();
  if (stays) held.notes = std::move(judged.held.notes);
  gate_.count(held, 1);
  if (!stays) rescind(id, 0, now);
}

double OfferFlow::note_answer(HeldOffer& offer, double asked_seconds, const Amounts* launched, Time now) {
  const RoleTerms& role = framework_.terms->roles.at(offer.lens->shown);
  offer.spent = true;
  const double own = gate_.filter_for(offer, asked_seconds, launched);
  history_.note_returned(offer, !launched, own, now);
  const auto& roles = framework_.terms->by_real.at(role.real);
  const double seconds = roles.size() == 1 || own == 0
                             ? own
                             : joined_.refuse(roles, role.asked, facts_of(offer.real()), own, now);
  // The filter hides more than the framework was shown. The proxy that takes over has to lift it.
  if (offer.notes && offer.notes->shows_only_part() && seconds > mesos::Filters().refuse_seconds())
    suppression_.note_long_filter();
  gate_.note_answer(offer, launched, own, seconds, now);
  return seconds;
}

void OfferFlow::decline_separately(const std::string& id, double seconds) {
  decline(id, seconds);
  held_.erase(id);
}

void OfferFlow::on_master_answer(const std::vector<std::string>& ids, bool taken, Time now) {
  for (const std::string& id : ids) {
    if (taken) {
      held_.erase(id);
    } else if (HeldOffer* offer = find_in(held_, id);
               offer && !framework_.protocol()
                             .sees_answers) {  // it sees no answer, and would never use the offer again
      rescind(id, 0, now);
    } else if (offer) {
      offer->spent = false;
      gate_.note_restored(*offer, now);
      recheck(id, true, now);
    }
  }
}

void OfferFlow::review_tenancy(const std::unordered_set<std::string>& agents, Time now) {
  std::vector<std::string> lost;
  for (const auto& [id, held] : held_) {
    if (held.spent || !agents.contains(held.agent_id)) continue;
    const OfferCase offer{
        *cluster_.context, *framework_.terms,     &framework_.terms->roles.at(held.lens->shown),
        framework_.id(),   {.id = held.agent_id}, now};
    if (!judge_tenancy(offer).passes()) lost.push_back(id);
  }
  for (const std::string& id : lost) rescind(id, 0, now);
}

void OfferFlow::on_pools_released() {
  if (gate_.awaited_pools()) revive_all(true);
}

void OfferFlow::review(Time now) {
  for (const OfferGate::TakeBack& overdue : gate_.overdue(held_, host_.waiting_since(), now))
    take_back(overdue, now);
  for (auto& [real, role] : gate_.roles()) review_role(real, role, now);
}

void OfferFlow::take_back(const OfferGate::TakeBack& overdue, Time now) {
  const HeldOffer& held = held_.at(overdue.id);
  const RoleTerms& role = framework_.terms->roles.at(held.lens->shown);
  framework_.report(Finding::Kind::kOfferTakenBack, &role,
                    {.subject = held.real().hostname(), .entry = overdue.entry});
  // After the framework's REVIVE the master would hand the agent straight back, and not to a rival.
  suppression_.pause_revives(role.real, now + from_seconds(overdue.filter_seconds), now);
  const std::string agent = held.agent_id;
  rescind(overdue.id, overdue.filter_seconds, now);
  gate_.note_taken_back(agent, role.real, overdue.filter_seconds, now);
}

void OfferFlow::review_role(const std::string& real, OfferGate::Role& role, Time now) {
  if (role.room.overdrawn()) {  // the oldest offers stay: the framework is likeliest to be using those
    const std::vector<std::string> ids = oldest_first();
    for (auto id = ids.rbegin(); id != ids.rend() && role.room.overdrawn(); ++id) {
      if (held_.at(*id).lens->real == real) rescind(*id, 0, now);
    }
  }
  const bool wants_offers = suppression_.wants(real);
  for (std::string& id : wants_offers ? std::vector<std::string>() : role.parked.take_all())
    decline(std::move(id), 0);

  mesos::Event event;
  role.parked.release(role.room, now, [&](const std::string& /*id*/, const HeldOffer& held) {
    mesos::Offer offer;
    Judged judged = judge_again(held, offer, OfferGate::Occasion::kUnparking, now);
    if (!judged.decision.passes()) return drop(offer, judged, now);
    show(offer, std::move(judged), now);
    *event.mutable_offers()->add_offers() = std::move(offer);
  });
  if (event.has_offers()) {
    event.set_type(mesos::Event::OFFERS);
    host_.deliver(event);
  }
  const Room::Verdict verdict = role.room.review(wants_offers, role.parked.next_size(), now);
  suppression_.set_lacks_room(real, verdict.suppress);
  if (verdict.revive) suppression_.revive(real);
}

}  // namespace mpp
