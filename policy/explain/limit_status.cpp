#include "policy/explain/limit_status.h"

#include "policy/explain/clipped.h"

namespace mpp {

LimitStatus limit_status(const Usage::Holder& holder, std::size_t bound) {
  return {&holder, &holder.charges.bounds[bound], holder.accounts[bound]};
}

LimitStatus limit_status(const Usage::Account& account) {
  const Usage::Holder& any = **account.holders.begin();
  return limit_status(any, any.index_of(account));
}

std::vector<RoomShortage> room_shortages(const Governor& governor, const Session& session) {
  std::vector<RoomShortage> found;
  for (const auto& [real, joined] : session.terms()->by_real) {
    const OfferGate::Role* role = session.offers().gate().role(real);
    if (role == nullptr || !session.suppression().wants(real)) continue;
    const Room& room = role->room;
    const Usage& usage = governor.ledgers().usage;
    for (std::size_t index = 0; index < room.holder().accounts.size(); ++index) {
      const LimitStatus limit = limit_status(room.holder(), index);
      if (!limit.bound->binds || (limit.bound->pool != nullptr && !governor.view().complete())) continue;
      if (!room.allows_an_offer(usage.left(room.holder(), index))) {
        found.push_back({limit, false});
      } else if (room.waiting_since() != Time::max() && room.offered().empty() &&
                 !room.allows_an_offer(room.free_under(index))) {
        found.push_back({limit, true});
      }
    }
  }
  return found;
}

const mesos::FrameworkInfo& framework_info(const Governor& governor, std::string_view id) {
  if (const FrameworkRecord* record = governor.frameworks().record(id))
    return record->asked().framework_info();
  if (const auto* listed = governor.view().framework(id)) return listed->framework_info();
  const auto& holders = governor.ledgers().usage.holders();
  for (auto one = holders.lower_bound({std::string(id), ""}); one != holders.end() && one->first.first == id;
       ++one) {
    if (const FrameworkRecord* former =
            governor.ledgers().former_holders.record(one->first.first, one->first.second))
      return former->asked().framework_info();
  }
  return mesos::FrameworkInfo::default_instance();
}

std::string principal_of(const Governor& governor, std::string_view id) {
  const auto terms = governor.frameworks().terms(id);
  return clipped(terms ? terms->principal : framework_info(governor, id).principal());
}

}  // namespace mpp
