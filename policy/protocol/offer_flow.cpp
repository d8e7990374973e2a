#include "policy/protocol/offer_flow.h"

#include <algorithm>

#include "policy/engine/comparison.h"
#include "policy/mesos/repeated.h"
#include "policy/protocol/governor.h"
#include "policy/protocol/own_events.h"

namespace mpp {
namespace {

constexpr double kDefaultFilter = 5;  // Mesos's
// The default of `hold_at_most` while another framework waits for room that the offer takes up.
constexpr std::chrono::seconds kContendedHold{30};

}  // namespace

OfferFlow::OfferFlow(Governor& governor, GovernedFramework& framework, SessionHost& host,
                     Suppression& suppression, InverseOffers& inverse_offers, std::function<void()> on_change)
    : governor_(governor),
      framework_(framework),
      host_(host),
      suppression_(suppression),
      inverse_offers_(inverse_offers),
      on_change_(std::move(on_change)) {}

void OfferFlow::start(Time now) {
  started_ = true;
  joined_.revive();
  history_.note_demand(now);
  arrange_roles();
}

void OfferFlow::stop(bool rescind) {
  for (const std::string& id : rescind ? book_.oldest_first() : std::vector<std::string>())
    host_.deliver(rescind_event(id));
  started_ = awaits_pool_ = false;
  book_.clear();
  waiting_.clear();
  claimant_.reset();
}

// Gives each real role that has bounds its room, and joins or leaves those that have first pick.
void OfferFlow::arrange_roles() {
  const Terms& terms = *framework_.terms;
  const auto is_bounded = [&](const std::string& real) {
    const RoleTerms* role = terms.for_real(real);
    return role && !std::ranges::all_of(role->bounds, &Bound::audited);
  };
  std::erase_if(waiting_, [&](const auto& entry) { return !is_bounded(entry.first); });
  for (const auto& [real, joined] : terms.by_real) {
    if (is_bounded(real)) {
      waiting_.try_emplace(real, governor_.ledgers().rooms, framework_.id(), real, on_change_);
    } else {
      suppression_.set_held_back(real, false);
    }
  }
  if (!has_first_pick(terms)) return claimant_.reset();
  if (claimant_) return claimant_->set_terms(framework_.terms);
  claimant_.emplace(governor_.first_picks(), framework_.id(), framework_.terms,
                    [this](const RoleTerms& role) {
                      return suppression_.wants(role) && !suppression_.held_back(role.real);
                    });
}

void OfferFlow::follow_terms(const Terms& old, Time now) {
  const Terms& terms = *framework_.terms;
  if (same_effect(old, terms)) return started_ ? arrange_roles() : void();
  history_.note_new_terms();
  if (may_show_more(old, terms) || (framework_.record.filtered() && !same_entries(old, terms)))
    suppression_.revive_all();
  if (!started_) return;

  const std::vector<std::string> ids = book_.oldest_first();
  for (const std::string& id : ids) charge(book_.held().at(id), -1);
  for (auto& [real, waiting] : waiting_) {
    for (std::string& id : waiting.take_all()) book_.decline(std::move(id), 0);
  }
  arrange_roles();
  for (const std::string& id : ids) {
    HeldOffer& held = book_.held().at(id);
    const RoleTerms* was = find_in(old.roles, held.lens->shown);
    const RoleTerms* is = find_in(terms.roles, held.lens->shown);
    if (was && is && same_additions(*was, *is)) {
      recheck(id, now);
    } else {
      held.notes.reset();
      rescind(id, 0, now);
    }
  }
  next_take_back_ = now;
}

void OfferFlow::on_revive(const std::vector<std::string>& roles, Time now) {
  if (roles.empty()) return;
  for (const std::string& role : roles) joined_.revive(role);
  if (claimant_) claimant_->revive();
  history_.note_revive(now);
}

// `fresh`: the framework has not been shown the offer.
OfferFlow::Judged OfferFlow::judge(mesos::Offer& offer, const JoinedRoles::Roles& roles, const Amounts* free,
                                   bool fresh, Time now) {
  Circumstances cluster = governor_.circumstances();
  if (!fresh) cluster.first_picks = nullptr;
  const auto admitted = std::ranges::find_if(roles, &RoleTerms::admitted);
  Judged judged{.role = admitted == roles.end() ? roles.front() : *admitted};
  OfferCase trial{cluster, *framework_.terms, judged.role, framework_.id(), agent_of(offer, cluster), now};
  if (judged.decision = judge_agent(trial); !judged.decision.passes()) return judged;
  if (roles.size() > 1) {
    trial.role = joined_.choose(roles, facts_of(offer), now);
    if (!trial.role) return {{Reason::kOwnConstraints}, judged.role};
    judged.role = trial.role;
  }

  const WaitingOffers* room = waiting(judged.role->real);
  trial.offer = &offer;
  trial.holder = room ? &room->room().holder() : nullptr;
  trial.free = free;
  trial.real = &judged.held.bytes;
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
  governor_.view().owners().note_offer(offer, now);
  const bool described = governor_.ledgers().executors.note_offer(framework_.id(), offer, now);
  // An offer without a role does not say which of the two it is for.
  const auto roles = offer.has_allocation_info() ? by_real.find(offer.allocation_info().role())
                     : roles_changing            ? by_real.end()
                                                 : by_real.begin();
  if (roles == by_real.end()) return {{Reason::kRoleChange}};
  Judged judged = judge(offer, roles->second, nullptr, true, now);
  // A launch on an executor that the proxy did not start can be judged only against the master's copy.
  const RoleTerms& role = *judged.role;
  if (judged.decision.passes() && !described && governor_.view().known() &&
      (role.governs_launches || role.limited)) {
    judged.decision = {Reason::kViewUnknown};
  }
  return judged;
}

// `offer` becomes what the framework would see.
OfferFlow::Judged OfferFlow::judge_again(const HeldOffer& held, mesos::Offer& offer, const Amounts* free,
                                         bool fresh, Time now) {
  offer.ParsePartialFromString(held.bytes);
  const RoleTerms* role = find_in(framework_.terms->roles, held.lens->shown);
  if (!role || !role->lens || !same_view(*role->lens, *held.lens)) return {{Reason::kRoleChange}};
  Judged judged = judge(offer, {role}, free, fresh, now);
  if (held.notes && !held.notes->cut_to.empty()) {
    if (!judged.held.notes) judged.held.notes = std::make_unique<OfferNotes>();
    lower_bounds(judged.held.notes->cut_to, held.notes->cut_to);
  }
  return judged;
}

bool OfferFlow::on_offers(mesos::Event::Offers& event, bool roles_changing, Time now) {
  if (!started_) return false;
  auto& offers = *event.mutable_offers();
  if (!waiting_.empty()) {  // room goes to the agent that was shown longest ago
    const auto last_shown = [&](const mesos::Offer* offer) {
      const WaitingOffers* room =
          offer->has_allocation_info() ? waiting(offer->allocation_info().role()) : &waiting_.begin()->second;
      return room ? room->last_shown(offer->agent_id().value()) : 0;
    };
    std::stable_sort(offers.pointer_begin(), offers.pointer_end(), [&](const auto* left, const auto* right) {
      return last_shown(left) < last_shown(right);
    });
  }
  return keep_if(offers, [&](mesos::Offer& offer) {
    if (const auto& by_real = framework_.terms->by_real;
        !by_real.empty() &&
        suppression_.by_filters(offer.has_allocation_info() ? offer.allocation_info().role()
                                                            : by_real.begin()->first)) {
      book_.decline(offer.id().value(), filter_seconds({.reason = Reason::kBarred, .lasting = true}));
      suppression_.note_long_filter();
      return false;
    }
    Judged judged = judge_arrival(offer, roles_changing, now);
    if (judged.decision.passes()) return show_if_room(offer, std::move(judged), now);
    drop(offer, judged, now);
    return false;
  });
}

bool OfferFlow::show_if_room(mesos::Offer& offer, Judged judged, Time now) {
  WaitingOffers* waiting = judged.held.notes ? find_in(waiting_, judged.role->real) : nullptr;
  if (waiting && !(waiting->room().fits(judged.held.notes->charge))) {
    const Amounts free = waiting->room().free();
    // One that has the framework's own reservation does not wait, unless for a share of a pool.
    Judged cut = judged.held.notes->own_reservation ? judge_again(judged.held, offer, &free, true, now)
                                                    : Judged{{Reason::kLimit}};
    if (!cut.decision.passes()) {
      waiting->add(offer.id().value(), std::move(judged.held));
      return false;
    }
    judged = std::move(cut);
  }
  show(offer, std::move(judged), now);
  return true;
}

void OfferFlow::show(const mesos::Offer& offer, Judged judged, Time now) {
  const RoleTerms& role = *judged.role;
  HeldOffer& held = book_.held().insert_or_assign(offer.id().value(), std::move(judged.held)).first->second;
  for (const mesos::Resource& resource : offer.resources()) {
    const std::string_view name = resource.name();
    if (name == "cpus") held.cpus += size_of(resource);
    if (name == "mem") held.mem += size_of(resource);
  }
  charge(held, 1);
  if (claimant_) claimant_->hold(held.agent_id);
  if (role.hold_at_most || role.limited)
    next_take_back_ = std::min(next_take_back_, now + role.hold_at_most.value_or(kContendedHold));
  inverse_offers_.note_offer_shown(held.agent_id);
  history_.note_shown(now);

  if (judged.redacted) framework_.report(Finding::Kind::kRewrite, &role, {"redaction", offer.hostname()});
  framework_.report(Finding::Kind::kOfferForwarded, &role, {.subject = offer.hostname()});
  if (role.trials.empty() && governor_.circumstances().claims.audited.empty()) return;
  const OfferCase passed{governor_.circumstances(), *framework_.terms, &role, framework_.id(), {}, now};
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
  book_.decline(offer.id().value(), filter_seconds(decision));
  if (decision.lasting) suppression_.note_long_filter();
  if (decision.reason == Reason::kLimit || decision.reason == Reason::kPoolEmpty) {
    waiting_.at(judged.role->real).note_missed(judged.held.notes->charge);
  }
  if (claimant_ && !decision.lasting && decision.reason != Reason::kFirstPick) {
    claimant_->release(agent, false, filter_seconds(decision), now);
  }
  if (!governor_.view().agent(agent)) inverse_offers_.note_offer_dropped(agent, decision.lasting, book_);
  history_.note_dropped(decision, now);
  const Entry* entry = judged.role && judged.role->has_entry(decision.entry) ? decision.entry : nullptr;
  framework_.report(Finding::Kind::kOfferDropped, judged.role,
                    {name_of(decision.reason), offer.hostname(), {}, entry, decision.constraint});
}

void OfferFlow::charge(const HeldOffer& offer, int sign) {
  WaitingOffers* waiting = offer.notes ? find_in(waiting_, offer.lens->real) : nullptr;
  if (!waiting) return;
  waiting->room().charge(offer.notes->charge, sign);
  waiting->note_shown(offer.agent_id);
}

bool OfferFlow::on_rescind(const std::string& id, Time now) {
  const auto offer = book_.held().find(id);
  if (offer == book_.held().end()) {
    for (auto& [real, waiting] : waiting_) waiting.erase(id);
    return false;
  }
  if (!offer->second.spent) {
    charge(offer->second, -1);
    if (claimant_) claimant_->release(offer->second.agent_id, true, 0, now);
  }
  book_.held().erase(offer);
  return true;
}

void OfferFlow::rescind(const std::string& id, double filter_seconds, Time now) {
  host_.deliver(rescind_event(id));
  book_.decline(id, filter_seconds);
  (void)on_rescind(id, now);
}

// For a held offer that does not count against its room. It stays if it would be shown as it was.
void OfferFlow::recheck(const std::string& id, Time now) {
  HeldOffer& held = book_.held().at(id);
  const WaitingOffers* room = waiting(held.lens->real);
  const Amounts free = room ? room->room().free() : Amounts();
  mesos::Offer offer;
  Judged judged = judge_again(held, offer, &free, false, now);
  const bool stays = judged.decision.passes() && judged.held.bytes == held.bytes;
  if (stays && judged.held.notes) judged.held.notes->pools = held.notes ? held.notes->pools : Amounts();
  held.notes = stays ? std::move(judged.held.notes) : nullptr;
  stays ? charge(held, 1) : rescind(id, 0, now);
}

double OfferFlow::spend(HeldOffer& offer, double asked_seconds, bool declined, Time now) {
  const RoleTerms& role = framework_.terms->roles.at(offer.lens->shown);
  offer.spent = true;
  charge(offer, -1);
  double seconds = asked_seconds >= 0 ? asked_seconds : kDefaultFilter;
  if (offer.notes && !offer.notes->pools.empty() && seconds > kDefaultFilter) {
    // The release that would revive it may have come while it held the offer.
    const bool freed =
        governor_.view().complete() && std::ranges::any_of(offer.notes->pools, [&](const auto& shown) {
          return amounts_of(governor_.ledgers().pools.available(shown.first, role.real))[shown.first] >
                 shown.second;
        });
    awaits_pool_ = awaits_pool_ || !freed;
    if (freed) seconds = 0;
  }
  if (declined) seconds = std::max(seconds, to_seconds(role.min_refuse));
  if (WaitingOffers* waiting = find_in(waiting_, role.real)) {
    // The master's filter covers what was cut off too.
    if (offer.notes && seconds > 0) waiting->note_declined_cut(offer.notes->cut_to);
    if (!declined || (waiting->size() == 0 && waiting->room().offered().empty())) waiting->room().end_turn();
  }
  history_.note_returned(offer, declined, seconds, now);
  // Even one that declines with no filter has to let the others have a turn.
  if (claimant_)
    claimant_->release(offer.agent_id, true, declined ? std::max(seconds, kDefaultFilter) : seconds, now);
  const auto& roles = framework_.terms->by_real.at(role.real);
  if (roles.size() == 1 || seconds == 0) return seconds;
  return joined_.refuse(roles, role.asked, facts_of(offer.real()), seconds, now);
}

void OfferFlow::decline_apart(const std::string& id, double seconds) {
  book_.decline(id, seconds);
  book_.held().erase(id);
}

void OfferFlow::settle(const std::vector<std::string>& ids, bool taken, Time now) {
  for (const std::string& id : ids) {
    if (taken) {
      book_.held().erase(id);
    } else if (HeldOffer* offer = find_in(book_.held(), id);
               offer && framework_.is_driver()) {  // it sees no answer, and would never use the offer again
      rescind(id, 0, now);
    } else if (offer) {
      offer->spent = false;
      if (claimant_) claimant_->hold(offer->agent_id);
      recheck(id, now);
      next_take_back_ = now;
    }
  }
}

void OfferFlow::review_tenancy(const std::unordered_set<std::string>& agents, Time now) {
  std::vector<std::string> lost;
  for (const auto& [id, held] : book_.held()) {
    if (held.spent || !agents.contains(held.agent_id)) continue;
    const OfferCase offer{
        governor_.circumstances(), *framework_.terms,     &framework_.terms->roles.at(held.lens->shown),
        framework_.id(),           {.id = held.agent_id}, now};
    if (!judge_tenancy(offer).passes()) lost.push_back(id);
  }
  for (const std::string& id : lost) rescind(id, 0, now);
}

void OfferFlow::on_pools_released() {
  if (std::exchange(awaits_pool_, false)) suppression_.revive_all();
}

void OfferFlow::review(Time now) {
  if (now >= next_take_back_) take_back_old_offers(now);
  for (auto& [real, waiting] : waiting_) review_room(real, waiting, now);
}

void OfferFlow::review_room(const std::string& real, WaitingOffers& waiting, Time now) {
  if (waiting.room().overdrawn()) {  // the oldest offers stay: the framework is likeliest to be using those
    const std::vector<std::string> ids = book_.oldest_first();
    for (auto id = ids.rbegin(); id != ids.rend() && waiting.room().overdrawn(); ++id) {
      if (book_.held().at(*id).lens->real == real) rescind(*id, 0, now);
    }
  }
  const bool wants_offers = suppression_.wants(real);
  for (std::string& id : wants_offers ? std::vector<std::string>() : waiting.take_all())
    book_.decline(std::move(id), 0);

  mesos::Event event;
  waiting.release(now, [&](const std::string& /*id*/, const HeldOffer& held, const Amounts* free) {
    mesos::Offer offer;
    Judged judged = judge_again(held, offer, free, true, now);
    if (!judged.decision.passes()) return drop(offer, judged, now);
    show(offer, std::move(judged), now);
    *event.mutable_offers()->add_offers() = std::move(offer);
  });
  if (event.has_offers()) {
    event.set_type(mesos::Event::OFFERS);
    host_.deliver(event);
  }
  const WaitingOffers::Verdict verdict = waiting.review(wants_offers, now);
  suppression_.set_held_back(real, verdict.hold_back);
  if (verdict.revive) suppression_.revive(real);
}

void OfferFlow::take_back_old_offers(Time now) {
  next_take_back_ = Time::max();
  std::vector<std::pair<std::string, Duration>> overdue;
  for (const auto& [id, held] : book_.held()) {
    const RoleTerms* role = held.spent ? nullptr : &framework_.terms->roles.at(held.lens->shown);
    if (!role || (!role->hold_at_most && !role->limited)) continue;
    const Duration longest = role->hold_at_most.value_or(kContendedHold);
    if (now < held.since + longest) {
      next_take_back_ = std::min(next_take_back_, held.since + longest);
    } else if (role->hold_at_most || waiting_.at(role->real).room().contended()) {
      overdue.emplace_back(id, longest);
    } else {
      next_take_back_ = std::min(next_take_back_, now + kTurn);
    }
  }
  for (const auto& [id, longest] : overdue) {
    const HeldOffer& held = book_.held().at(id);
    const RoleTerms& role = framework_.terms->roles.at(held.lens->shown);
    const auto sets_it = [&, hold = longest](const EntryInForce& one) {
      return one.entry->offers.hold_at_most == hold;
    };
    const auto strictest = std::ranges::find_if(role.entries, sets_it);
    framework_.report(Finding::Kind::kOfferTakenBack, &role,
                      {.subject = held.real().hostname(),
                       .entry = strictest == role.entries.end() ? nullptr : strictest->entry});
    // With no filter, or after a REVIVE, the master would hand the agent straight back.
    const double seconds = std::max({to_seconds(longest), to_seconds(role.min_refuse), kDefaultFilter});
    suppression_.pause_revives(role.real, now + from_seconds(seconds));
    const std::string agent = held.agent_id;
    rescind(id, seconds, now);
    if (claimant_) claimant_->release(agent, false, seconds, now);
  }
}

Time OfferFlow::due() const {
  Time earliest = next_take_back_;
  for (const auto& [real, waiting] : waiting_) earliest = std::min(earliest, waiting.due());
  return earliest;
}

}  // namespace mpp
