// Limits, quota limits and `per_task` pools: an offer is cut to the room that they leave, and is not shown if
// the framework has declined as much of the agent.

#include "policy/cluster/room.h"

#include <algorithm>

#include "policy/engine/offers/cut.h"
#include "policy/engine/offers/stages.h"

namespace mpp {
namespace {

// In an idle cluster nothing is in use.
Amounts idle_room(const OfferCase& offer, const Bound& bound) {
  if (!bound.pool) return bound.most(offer.cluster.view.agent_list().active_totals());
  return {{bound.pool->pool, offer.cluster.pools.spare(bound.pool->pool, offer.role->real)}};
}

// What one bound leaves for this offer. One that may be parked is cut only to what use leaves, and then waits
// for the outstanding offers that are in the way. One with the framework's own reservation must not wait,
// unless for a share of a pool.
Amounts room_under(const OfferCase& offer, std::size_t bound, const Amounts& per_task) {
  if (!offer.may_park) return offer.room->free_under(bound);
  Amounts room = offer.room->left_under(bound);
  if (!offer.notes.own_reservation) return room;
  for (const auto& [name, free] : offer.room->free_under(bound)) {
    if (!per_task.contains(name)) room[name] = free;
  }
  return room;
}

// Sets the offer's charge, and lowers `most` to the room. Objects if that is too little for any offer.
Decision measure_room(OfferCase& offer, const std::vector<Bound>& bounds, Amounts& most) {
  OfferNotes& notes = offer.notes;
  const Amounts per_task = offer.room ? offer.room->holder().per_task : per_task_amounts(bounds);
  Decision decision;
  for (std::size_t index = 0; index < bounds.size(); ++index) {
    const Bound& bound = bounds[index];
    if (bound.audited()) continue;
    Amounts room = offer.room ? room_under(offer, index, per_task) : idle_room(offer, bound);
    for (const auto& [name, amount] : room) {
      const Milli* each = find_in(per_task, name);
      if (!notes.charge.contains(name)) notes.charge[name] = each ? *each : cuttable_amount(offer, name);
    }
    if (!bound.binds) continue;
    // Its own reservation counts already, so an offer that has it is shown even with no CPU or memory left.
    const auto lacks_one = [&](const auto& each) {
      return room.contains(each.first) && amount_in(room, each.first) < each.second;
    };
    if (decision.passes() && (notes.own_reservation ? std::ranges::any_of(per_task, lacks_one)
                                                    : !allows_an_offer(room, per_task))) {
      decision = {bound.pool ? Reason::kPoolEmpty : Reason::kLimit, bound.entry};
    }
    most.empty() ? most.swap(room) : lower_bounds(most, room);
  }
  for (const auto& [name, each] : per_task) most.erase(name);
  return decision;
}

// The one offer beyond a total is not spent on an agent with no CPU or no memory free, or with none of what
// the total bounds.
bool wastes_overdraft(const OfferCase& offer) {
  const Overdraft* overdraft = offer.room ? offer.room->overdraft() : nullptr;
  if (!overdraft || overdraft->state != Overdraft::State::kAwaitingOffer || offer.notes.own_reservation)
    return false;
  const Amounts offered = amounts_of(offer.offer->resources());
  const Amounts& in_cluster = offer.cluster.view.agent_list().active_totals();
  const auto is_lacking = [&](std::string_view name) {
    return in_cluster.contains(name) && !offered.contains(name);
  };
  return is_lacking("cpus") || is_lacking("mem") ||
         std::ranges::all_of(overdraft->most, [&](const auto& most) { return is_lacking(most.first); });
}

// False if the framework has declined such an offer.
bool is_new_to_framework(OfferCase& offer) {
  OfferNotes& notes = offer.notes;
  if (offer.room) notes.shape = OfferShape(*offer.offer, *offer.role->lens);
  const Declines::Decline* decline =
      offer.declines ? offer.declines->covering(offer.agent.id, notes.shape, offer.now) : nullptr;
  if (!decline) return true;
  notes.declined_until = decline->until;
  for (auto& [name, amount] : notes.cut_to) amount = std::max(amount, amount_in(decline->charge, name));
  return false;
}

// An agent's disks cannot stand in for each other, so each comes first in turn. False if the framework has
// declined the offer however it is cut.
bool cut_to_room(OfferCase& offer, const Amounts& most) {
  OfferNotes& notes = offer.notes;
  for (const auto& [name, amount] : most) {
    if (const Milli left = std::max<Milli>(amount, 0); notes.charge[name] > left) notes.cut_to[name] = left;
  }
  if (notes.cut_to.empty()) return true;
  notes.uncut = notes.charge;
  const int disks = amount_in(notes.cut_to, "disk") > 0 ? cuttable_parts(offer, "disk") : 1;
  notes.other_disks = disks > 1;
  const Resources whole = notes.other_disks ? offer.offer->resources() : Resources();
  const Amounts room = notes.cut_to;
  for (int tried = 1;; ++tried) {
    for (const auto& [name, left] : room)
      notes.charge[name] = cut_offer(offer, name, left, name == "disk" ? offer.times_shown + tried - 1 : 0);
    if (is_new_to_framework(offer)) return true;
    if (tried >= disks) return false;
    *offer.offer->mutable_resources() = whole;
    notes.cut_to = room;
  }
}

}  // namespace

Decision offer_stage::room(OfferCase& offer) {
  if (offer.audited) return {};  // an audited limit reports use above it
  if (!is_new_to_framework(offer)) return {Reason::kDeclined};
  const std::vector<Bound>& bounds = offer.room ? offer.room->holder().charges.bounds : offer.role->bounds;
  if (bounds.empty()) return {};
  const Lens& lens = *offer.role->lens;
  offer.notes.own_reservation =
      std::ranges::any_of(offer.offer->resources(), [&](const mesos::Resource& resource) {
        return is_reserved_by(resource, lens.real, offer.terms.principal) && lens.shows(resource);
      });
  Amounts most;
  Decision decision = measure_room(offer, bounds, most);
  offer.notes.wastes_overdraft = decision.passes() && wastes_overdraft(offer);
  if (offer.notes.wastes_overdraft) return {Reason::kLimit};
  // With no room, a framework that has declined a piece of this agent still waits for more than that.
  if (!decision.passes() && !(offer.declines && offer.declines->has(offer.agent.id))) return decision;
  return cut_to_room(offer, most) ? decision : Decision{Reason::kDeclined};
}

}  // namespace mpp
