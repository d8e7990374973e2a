#include "policy/engine/offer_gate.h"

#include <algorithm>

#include "policy/engine/comparison.h"
#include "policy/engine/offers/stages.h"

namespace mpp {
namespace {

constexpr double kMastersDefaultFilter = 5;
// The defaults of `hold_at_most` under a limit: while another framework or another agent waits for the room
// that an offer takes up, and while that agent has never been shown.
constexpr std::chrono::seconds kContendedHold{30};
constexpr std::chrono::seconds kHoldBeforeUnseenAgent{10};

bool needs_gate(const RoleTerms* role) {
  return role && (role->hold_at_most || !std::ranges::all_of(role->bounds, &Bound::audited));
}

std::optional<Duration> longest_hold(const RoleTerms& terms, const OfferGate::Role& role) {
  if (terms.hold_at_most) return terms.hold_at_most;
  if (!terms.limited || role.room.offered().empty()) return std::nullopt;
  if (role.room.contended()) return kContendedHold;
  if (!role.room.waits_for_any() || !role.room.allows_an_offer(role.room.left())) return std::nullopt;
  return role.missed_unseen_agent ? kHoldBeforeUnseenAgent : kContendedHold;
}

}  // namespace

OfferGate::OfferGate(const LiveCluster& cluster, IsOffered is_offered, std::function<void()> on_change)
    : ledgers_(cluster.ledgers),
      first_picks_(cluster.first_picks),
      is_offered_(std::move(is_offered)),
      on_change_(std::move(on_change)) {}

void OfferGate::follow(const std::string& framework, std::shared_ptr<const Terms> terms, Time now) {
  terms_ = std::move(terms);
  next_take_back_ = now;
  std::erase_if(roles_, [&](const auto& entry) { return !needs_gate(terms_->for_real(entry.first)); });
  for (const auto& [real, joined] : terms_->by_real) {
    if (!needs_gate(terms_->for_real(real))) continue;
    roles_.try_emplace(real, ledgers_.rooms, framework, real, on_change_).first->second.room.requeue();
  }
  if (!has_first_pick(*terms_)) return claimant_.reset();
  if (claimant_) return claimant_->set_terms(terms_);
  claimant_.emplace(first_picks_, framework, terms_, is_offered_);
}

void OfferGate::clear() {
  roles_.clear();
  claimant_.reset();
  terms_.reset();
  awaits_pool_ = false;
  next_take_back_ = Time::max();
}

void OfferGate::revive(const std::string& real) {
  if (claimant_) claimant_->revive();
  if (Role* role = find_in(roles_, real)) {
    role->declines.revive();
    role->room.note_revive();
  }
}

void OfferGate::sort(google::protobuf::RepeatedPtrField<mesos::Offer>& offers) const {
  const auto is_short = [](const auto& entry) { return entry.second.parked.tracks_agents(); };
  if (offers.size() < 2 || std::ranges::none_of(roles_, is_short)) return;
  std::vector<std::pair<std::pair<bool, std::uint32_t>, mesos::Offer*>> sorted;
  for (mesos::Offer& offer : offers) {
    const Role* own =
        offer.has_allocation_info() ? role(offer.allocation_info().role()) : &roles_.begin()->second;
    // An overdraft is one offer, which should be as large as was granted.
    const Overdraft* overdraft = own ? own->room.overdraft() : nullptr;
    const Amounts has = overdraft ? amounts_of(offer.resources()) : Amounts();
    const bool small = overdraft && std::ranges::any_of(overdraft->most, [&](const auto& most) {
                         return (most.first == "cpus" || most.first == "mem" || has.contains(most.first)) &&
                                amount_in(has, most.first) < most.second;
                       });
    sorted.push_back({{small, own ? own->parked.showings(offer.agent_id().value()).last : 0}, &offer});
  }
  std::ranges::stable_sort(sorted, {}, [](const auto& entry) { return entry.first; });
  std::transform(sorted.begin(), sorted.end(), offers.pointer_begin(),
                 [](const auto& one) { return one.second; });
}

void OfferGate::prepare(OfferCase& offer, Occasion occasion) {
  Role* role = find_in(roles_, offer.role->real);
  if (!role) return;
  offer.room = &role->room;
  offer.declines = occasion == Occasion::kRecheck ? nullptr : &role->declines;
  offer.may_park = occasion == Occasion::kArrival && role->room.may_park();
  offer.times_shown = role->parked.showings(offer.agent.id).times;
}

bool OfferGate::park(const std::string& id, HeldOffer& offer) {
  Role* role = offer.notes ? find_in(roles_, offer.lens->real) : nullptr;
  if (!role || role->room.fits(offer.notes->charge)) return false;
  role->parked.add(id, std::move(offer));
  return true;
}

void OfferGate::note_arrival(std::string_view real) {
  if (Role* role = find_in(roles_, real)) role->has_arrivals = true;
}

void OfferGate::end_arrivals() {
  for (auto& [real, role] : roles_) {
    if (std::exchange(role.has_arrivals, false)) role.room.note_arrivals(role.parked.next_size() != nullptr);
  }
}

bool OfferGate::lacks_first_task(std::string_view real, bool unserved, Time since) const {
  const Role* own = role(real);
  if (own == nullptr || own->room.holder().tasks > 0) return false;  // with tasks, being at a limit is normal
  const Room& room = own->room;
  // Where the master enforces a quota's limit, no offer comes for which the framework could wait.
  for (std::size_t index = 0; index < room.holder().accounts.size() && unserved; ++index) {
    if (room.holder().charges.bounds[index].quota && !room.allows_an_offer(room.left_under(index)))
      return true;
  }
  return room.waits_for_any() && room.waiting_since() <= since;
}

Amounts OfferGate::spare(std::string_view real) const {
  const Role* own = role(real);
  const bool counts = own && !(own->room.holder().per_task.empty() && terms_->for_real(real)->pools.empty());
  return counts ? own->room.for_launch() : Amounts();
}

void OfferGate::count(const HeldOffer& offer, int sign) {
  if (Role* role = offer.notes ? find_in(roles_, offer.lens->real) : nullptr)
    role->room.count_offer(offer.notes->charge, sign);
}

void OfferGate::note_shown(HeldOffer& offer, Time now) {
  if (claimant_) claimant_->hold(offer.agent_id);
  Role* role = offer.notes ? find_in(roles_, offer.lens->real) : nullptr;
  if (!role) return;
  OfferNotes& notes = *offer.notes;
  role->room.count_offer(notes.charge, 1);
  notes.overdraft = role->room.note_shown(now);
  if (!notes.cut_to.empty()) role->parked.track_agents();
  role->parked.note_shown(offer.agent_id);
  role->last_cut = notes.cut_to;
  const RoleTerms& terms = terms_->roles.at(offer.lens->shown);
  Duration soonest = terms.hold_at_most.value_or(kHoldBeforeUnseenAgent);
  if (notes.overdraft) soonest = std::min(soonest, role->room.overdraft()->patience);
  next_take_back_ = std::min(next_take_back_, now + soonest);
}

double OfferGate::note_dropped(const std::string& agent, const RoleTerms* terms, const Decision& decision,
                               const OfferNotes* notes, Time now) {
  double seconds = filter_seconds(decision);
  Role* role = terms && notes ? find_in(roles_, terms->real) : nullptr;
  if (role && decision.reason == Reason::kDeclined) {
    seconds = to_seconds(notes->declined_until - now);
    if (!notes->cut_to.empty())
      role->room.wait_for_more(notes->cut_to, notes->size(), notes->declined_until, now);
    if (seconds > kMastersDefaultFilter) role->room.note_long_filter();
  } else if (role && notes->wastes_overdraft) {
    seconds = filter_seconds({.reason = Reason::kLimit, .lasting = true});
    role->room.wait_for_better_offer(notes->size(), now);
  } else if (role && (decision.reason == Reason::kLimit || decision.reason == Reason::kPoolEmpty)) {
    role->room.wait_for_any(notes->size(), now);
    role->parked.track_agents();
    role->missed_unseen_agent = role->missed_unseen_agent || role->parked.showings(agent).times == 0;
  }
  if (claimant_ && !decision.lasting && decision.reason != Reason::kFirstPick)
    claimant_->release(agent, false, seconds, now);
  return seconds;
}

void OfferGate::note_rescinded(const HeldOffer& offer, Time now) {
  count(offer, -1);
  if (claimant_) claimant_->release(offer.agent_id, true, 0, now);
  if (Role* role = offer.notes && offer.notes->overdraft ? find_in(roles_, offer.lens->real) : nullptr)
    role->room.end_overdraft(Overdraft::State::kUnused);
}

void OfferGate::note_restored(const HeldOffer& offer, Time now) {
  if (claimant_) claimant_->hold(offer.agent_id);
  next_take_back_ = now;
}

double OfferGate::filter_for(const HeldOffer& offer, double asked, const Amounts* launched) {
  const RoleTerms& terms = terms_->roles.at(offer.lens->shown);
  double seconds = asked;
  if (offer.notes && !offer.notes->pools.empty() && seconds > kMastersDefaultFilter) {
    // The release that would revive it may have come while it held the offer.
    const Role* own = role(terms.real);
    const auto has_grown = [&](const auto& shown) {
      const Resources free = offer_stage::free_part_of_pool(ledgers_.pools, shown.first, terms.real,
                                                            own ? own->room.left() : Amounts());
      return amounts_of(free)[shown.first] > shown.second;
    };
    const bool freed = ledgers_.view.complete() && std::ranges::any_of(offer.notes->pools, has_grown);
    awaits_pool_ = awaits_pool_ || !freed;
    if (freed) seconds = 0;
  }
  return launched ? seconds : std::max(seconds, to_seconds(terms.min_refuse));
}

void OfferGate::note_answer(HeldOffer& offer, const Amounts* launched, double own_filter, double filter,
                            Time now) {
  // Even one that declines with no filter has to let the others have first pick.
  if (claimant_) {
    claimant_->release(offer.agent_id, true,
                       launched ? own_filter : std::max(own_filter, kMastersDefaultFilter), now);
  }
  Role* role = offer.notes ? find_in(roles_, offer.lens->real) : nullptr;
  if (!role) return;
  OfferNotes& notes = *offer.notes;
  Room& room = role->room;
  room.count_offer(notes.charge, -1);
  launched ? room.note_launch(now) : room.note_declined(notes.charge, now);
  if (std::exchange(notes.overdraft, false))
    room.end_overdraft(launched && !launched->empty() ? Overdraft::State::kLaunched
                                                      : Overdraft::State::kUnused);
  if (filter <= 0) return;
  if (!launched && filter > kMastersDefaultFilter) room.note_long_filter();

  // The master's filter covers what was cut off too, which the framework has not refused.
  const Time until = now + from_seconds(filter);
  if (!notes.cut_to.empty()) {
    if (launched || notes.other_disks) room.wait_for_any(notes.size(), now);
    if (launched) return;
    room.wait_for_more(notes.cut_to, notes.size(), until, now);
  }
  if (launched) notes.shape.subtract(*launched);
  role->declines.add(offer.agent_id, {std::move(notes.shape), launched ? Amounts() : notes.charge, until},
                     now);
}

std::vector<OfferGate::TakeBack> OfferGate::overdue(const OffersById& held, Time unread_since, Time now) {
  std::vector<TakeBack> all;
  if (now < next_take_back_) return all;
  next_take_back_ = Time::max();
  std::map<std::string_view, std::optional<Duration>> holds;  // by real role
  bool any = false;
  for (const auto& [real, role] : roles_) {
    const RoleTerms& terms = *terms_->for_real(real);
    any = (holds[real] = longest_hold(terms, role)) || role.room.overdraft() || any;
    // Nothing tells a framework that another has begun to wait.
    if (terms.limited && !terms.hold_at_most && !role.room.offered().empty()) next_take_back_ = now + kTurn;
  }
  for (auto entry = held.begin(); any && entry != held.end(); ++entry) {
    const HeldOffer& offer = entry->second;
    const Role* own = offer.spent || !offer.notes ? nullptr : role(offer.lens->real);
    if (!own) continue;
    const RoleTerms& terms = terms_->roles.at(offer.lens->shown);
    std::optional<Duration> hold = holds[terms.real];
    if (const Overdraft* overdraft = offer.notes->overdraft ? own->room.overdraft() : nullptr)
      hold = std::min(overdraft->patience, hold.value_or(overdraft->patience));
    if (!hold) continue;
    if (now < offer.since + *hold) {
      next_take_back_ = std::min(next_take_back_, offer.since + *hold);
      continue;
    }
    // The calls that wait now go first. Later ones do not, or a stream of calls would keep the offer for
    // ever.
    offer.notes->overdue_since = std::min(offer.notes->overdue_since, now);
    if (unread_since <= offer.notes->overdue_since) {
      next_take_back_ = std::min(next_take_back_, now + kTurn);
      continue;
    }
    const auto strictest = std::ranges::find_if(
        terms.entries, [&](const EntryInForce& one) { return one.entry->offers.hold_at_most == hold; });
    // With no filter the master would hand the agent straight back.
    const bool for_others = terms.hold_at_most || *hold == kContendedHold;
    all.push_back(
        {entry->first,
         std::max({for_others ? to_seconds(*hold) : 0, to_seconds(terms.min_refuse), kMastersDefaultFilter}),
         strictest == terms.entries.end() ? nullptr : strictest->entry});
  }
  return all;
}

void OfferGate::note_taken_back(const std::string& agent, const std::string& real, double filter_seconds,
                                Time now) {
  if (claimant_) claimant_->release(agent, false, filter_seconds, now);
  Role& role = roles_.at(real);
  role.missed_unseen_agent = false;
  // It may have been shown before the order of agents was kept, and must not pass for one that never was.
  if (role.parked.showings(agent).times == 0) role.parked.note_shown(agent);
  role.declines.add(agent, {.until = now + from_seconds(filter_seconds), .taken_back = true}, now);
}

Time OfferGate::due() const {
  Time earliest = next_take_back_;
  for (const auto& [real, role] : roles_) earliest = std::min({earliest, role.parked.due(), role.room.due()});
  return earliest;
}

}  // namespace mpp
