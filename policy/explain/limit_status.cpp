#include "policy/explain/limit_status.h"

namespace mpp {

std::vector<LimitStatus> limits_of(const Usage::Holder& holder) {
  std::vector<LimitStatus> limits;
  for (std::size_t index = 0; index < holder.accounts.size(); ++index) limits.push_back({&holder, index});
  return limits;
}

LimitStatus limit_status(const Usage::Account& account) {
  const Usage::Holder& any = **account.holders.begin();
  return {&any, any.index_of(account)};
}

std::vector<std::pair<const OfferGate::Role*, LimitStatus>> binding_limits(const Session& session) {
  std::vector<std::pair<const OfferGate::Role*, LimitStatus>> found;
  for (const auto& [real, joined] : session.terms()->by_real) {
    const OfferGate::Role* role = session.offers().gate().role(real);
    if (role == nullptr || !session.suppression().wants(real)) continue;
    for (const LimitStatus& limit : limits_of(role->room.holder())) {
      if (limit.bound->binds) found.emplace_back(role, limit);
    }
  }
  return found;
}

std::vector<RoomShortage> room_shortages(const Governor& governor, const Session& session) {
  std::vector<RoomShortage> found;
  for (const auto& [role, limit] : binding_limits(session)) {
    const Room& room = role->room;
    if (limit.bound->pool != nullptr && !governor.view().complete()) continue;
    if (!room.allows_an_offer(governor.ledgers().usage.left(*limit.holder, limit.index))) {
      found.push_back({limit, false});
    } else if (room.waiting_since() != Time::max() && room.offered().empty() &&
               !room.allows_an_offer(room.free_under(limit.index))) {
      found.push_back({limit, true});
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

}  // namespace mpp
