// How a FrameworkMachine gives its stream up, and watches over a framework that is absent.

#include "policy/protocol/machine.h"
#include "policy/protocol/own_events.h"

namespace mpp {

void FrameworkMachine::begin_leaving() {
  if (client_ != Client::kLeft) return wake();
  if (must_give_way()) return set_deadline(kFirstRetry);
  Session& session = live_->session;
  const Duration timeout = from_seconds(session.record().asked().framework_info().failover_timeout());
  if (timeout > Duration::zero() && can_tear_down_later()) {
    absence_.note_departure(now(), timeout);
    return end();
  }
  fire(Trigger::kLeave);
  session.leave(now());
  // The master would remove it as soon as the stream closed.
  if (timeout == Duration::zero() && !session.finished()) live_->calls.send_teardown();
}

// A master passes each change of a time-out on to every agent. In a large cluster, a framework that runs
// nothing is spared that: it keeps the grace, and the proxy tears it down when its own time-out has run.
bool FrameworkMachine::can_tear_down_later() const {
  constexpr std::size_t kManyAgents = 100;
  const ClusterView& view = governor().view();
  const Negotiation& negotiation = live_->session.negotiation();
  return negotiation.on_grace() && negotiation.master().can(MasterAbilities::Feature::kOperatorTeardown) &&
         view.known() && view.complete() && view.agents().size() >= kManyAgents &&
         !view.tasks().has_framework(id());
}

void FrameworkMachine::conclude() {
  if (!live_->session.torn_down()) deliver(error_event(kFailedOverText));
  end();
}

void FrameworkMachine::end(const SubscriptionEnd& ending) {
  fire(Trigger::kEnd, kLingerTime);
  actions_.close_stream();
  actions_.close_former_stream();
  live_->calls.set_open(false);
  live_->calls.refuse_waiting();
  const SubscriptionEnd of_stream{.lost = ending.status != 200};
  if (has_client()) actions_.end(registration_ == Registration::kAnnounced ? of_stream : ending);
  client_ = Client::kDropped;
}

void FrameworkMachine::retire() {
  live_.reset();
  announcement_.reset();
  fire(should_watch_absence() ? Trigger::kKeepGrace : Trigger::kForget);
}

// Absence.

bool FrameworkMachine::review_absence(Duration outage) {
  if (phase_ != Phase::kAbsent) return false;
  if (!should_watch_absence()) fire(Trigger::kForget);
  if (!machines_.actions().has_leader()) absence_ = {};
  absence_.begin(now(), machines_.absence_times());
  absence_.postpone(outage);
  return phase_ == Phase::kAbsent && absence_.wants_listing(now());
}

void FrameworkMachine::on_listed(const ListedFramework* listed) {
  const auto any = [](const FrameworkMachine&) { return true; };
  if (phase_ != Phase::kAbsent || !absence_.wants_listing(now()) || !should_watch_absence() ||
      any_with_same_id(any))
    return;
  switch (absence_.decide(*governor().frameworks().record(id()), listed, actions_.secret_withdrawn(),
                          machines_.absence_times(), now())) {
    case Absence::Step::kWait:
      return;
    case Absence::Step::kMarkLeft:
      return governor().departures().mark_left(id(), now());
    case Absence::Step::kForget:
      return governor().departures().forget(id(), now());
    case Absence::Step::kRestoreTimeout:
      start_from_record(Client::kLeft);
      if (!listed && absence_.may_have_dead_stream(now())) lost_stream_ = LostStream::kOfLastAttempt;
      return;
    case Absence::Step::kTearDown:
      return actions_.tear_down();
  }
}

void FrameworkMachine::on_torn_down(const std::string& error, Time time) {
  governor().advance(time);
  if (!error.empty()) {
    absence_.note_refused_teardown();
    return actions_.notice(Notice::kWarning, "cannot be torn down: " + error);
  }
  actions_.notice(Notice::kInfo, "has been torn down, since its own failover time-out has run");
  governor().departures().forget(id(), now());
}

}  // namespace mpp
