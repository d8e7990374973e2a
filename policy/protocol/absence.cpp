#include "policy/protocol/absence.h"

#include <algorithm>
#include <utility>

namespace mpp {

void Absence::begin() {
  if (state_.left == Time::max())
    state_.left = state_.next_listing = now() + machines_.options().absence_timeout;
}

// To put a failover_timeout back makes the master send a message to every agent. With many agents and no
// tasks, a later TEARDOWN costs less.
bool Absence::tears_down_later(const Session& session) {
  constexpr std::size_t kManyAgents = 100;
  const Duration own = from_seconds(session.record().asked().framework_info().failover_timeout());
  const ClusterView& view = machines_.governor().view();
  const Negotiation& negotiation = session.negotiation();
  if (own <= Duration::zero() || !negotiation.on_grace() ||
      !negotiation.master().can(MasterAbilities::Feature::kOperatorTeardown) || !view.complete() ||
      view.agents().size() < kManyAgents || view.tasks().has_framework(session.id())) {
    return false;
  }
  state_.left = now();
  state_.next_listing = now() + own;
  state_.by_operator = true;
  return true;
}

void Absence::review(Duration outage) {
  if (!machines_.actions().has_leader()) reset();
  begin();
  state_.left += outage;
  state_.next_listing += outage;
}

bool Absence::on_listed(const std::string& id, const ListedFramework* listed) {
  Governor& governor = machines_.governor();
  const double own = governor.frameworks().record(id)->asked().framework_info().failover_timeout();
  const Duration grace = governor.in_force().options().failover_grace;
  state_.next_listing = now() + machines_.options().absence_timeout / 5;

  const bool on_grace = own < to_seconds(grace) &&
                        (!listed || listed->framework_info().failover_timeout() == to_seconds(grace));
  // It is connected to a proxy whose host has died, or else to another proxy, whose grace is not ours to end.
  const bool connected = listed && listed->connected();
  if (!on_grace || (connected && !may_have_dead_stream())) {
    governor.departures().mark_left(id, now());
  } else if (!listed && now() >= state_.left + grace) {
    governor.departures().forget(id, now());
  } else if (!connected && !actions_.secret_withdrawn()) {  // without a secret it could not have returned
    // Without the operator API, subscribing is tried again: the credentials may have been reloaded.
    if (!state_.by_operator || !listed) return true;
    const Time expiry = state_.left + from_seconds(own);
    now() >= expiry ? actions_.tear_down()
                    : void(state_.next_listing = std::min(state_.next_listing, expiry));
  }
  return false;
}

void Absence::on_cannot_subscribe(const std::string& id, SubscriptionState state) {
  begin();
  Governor& governor = machines_.governor();
  if (state == SubscriptionState::kUnknown) {
    // A new master knows a framework only once an agent has brought one of its tasks back.
    const bool agents_return = governor.view().known() && !governor.view().complete();
    if (!std::exchange(state_.unknown, true)) {
      state_.next_listing = now() + machines_.options().absence_timeout;
    } else if (has_left() && !agents_return) {
      governor.departures().forget(id, now());
    }
  } else if (state == SubscriptionState::kRefused) {
    state_.by_operator = true;
    if (std::exchange(state_.lacks_credentials, true)) return;
    state_.next_listing = now();
    actions_.notice(
        Notice::kWarning,
        "has left, and the master wants credentials for it. With an operator credential it is torn "
        "down when its own failover time-out has run; without, when the failover grace ends");
  }
}

void Absence::on_torn_down(const std::string& id, const std::string& error) {
  if (!error.empty()) {
    state_.by_operator = false;
    return actions_.notice(Notice::kWarning, "cannot be torn down: " + error);
  }
  actions_.notice(Notice::kInfo, "has been torn down, since its own failover time-out has run");
  machines_.governor().departures().forget(id, now());
}

}  // namespace mpp
