// A rule's `pools` without `per_task`: what is free of each appears in the offer, within the limits on it.

#include "policy/cluster/agent_stock.h"
#include "policy/cluster/room.h"
#include "policy/engine/offers/stages.h"
#include "policy/mesos/repeated.h"

namespace mpp {

Resources offer_stage::free_part_of_pool(const PoolLedger& pools, const std::string& pool,
                                         const std::string& real, const Amounts& room) {
  Resources free = pools.available(pool, real);
  const Milli* most = find_in(room, pool);
  if (!most || free.empty()) return free;
  Resources within;
  move_amount(free, within, pool, free[0].has_set() ? *most - *most % 1000 : *most, false);
  return within;
}

Decision offer_stage::pools(OfferCase& offer) {
  mesos::Offer& message = *offer.offer;
  const Lens& lens = *offer.role->lens;
  const PoolLedger& ledger = offer.cluster.pools;
  for (const PoolUse& use : offer.role->pools) {
    if (use.per_task > 0) continue;
    keep_if(*message.mutable_resources(), [&](const auto& own) { return own.name() != use.pool; });
    Amounts room = offer.room ? offer.room->left() : Amounts();
    for (const Bound& bound : offer.role->bounds) {
      if (!offer.room && bound.binds) lower_bounds(room, bound.most({}));
    }
    Resources free = offer.cluster.idle() || offer.cluster.view.complete()
                         ? free_part_of_pool(ledger, use.pool, lens.real, room)
                         : Resources();
    const Milli amount = amounts_of(free)[use.pool];
    lens.show(free);
    if (amounts_of(free)[use.pool] < ledger.capacity(use.pool)) offer.notes.pools[use.pool] = amount;
    for (mesos::Resource& part : free) {
      if (message.has_allocation_info()) *part.mutable_allocation_info() = message.allocation_info();
      if (!lens.refinement) to_legacy(part);
      if (lens.refinement || part.reservations().empty()) *message.add_resources() = std::move(part);
    }
  }
  return {};
}

}  // namespace mpp
