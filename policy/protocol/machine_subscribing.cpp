// How a FrameworkMachine gets a stream from the master: waiting, probing, subscribing and storing.

#include <algorithm>

#include "policy/protocol/governor.h"
#include "policy/protocol/machine.h"
#include "policy/protocol/own_events.h"
#include "policy/resources/redact_text.h"

namespace mpp {
namespace {

constexpr Duration kLongestRetry = std::chrono::seconds(5);
// How long a v1 SUBSCRIBE may wait while the proxy follows redirects. mesos-go may wait only 5 s.
constexpr Duration kRedirectTime = std::chrono::seconds(4);
// For the cluster view after a start: to push constraints down, and to tell whose stream the master has.
constexpr Duration kViewTimeForPushdown = std::chrono::seconds(2);
constexpr Duration kViewTimeForHolder = std::chrono::seconds(5);

// Whether the master shows the failover time-out that a proxy gives this framework, or nothing is known.
bool may_be_proxied(const Governor& governor, const mesos::FrameworkInfo& asked) {
  const auto* listed = governor.view().framework(asked.id().value());
  return !listed ||
         listed->framework_info().failover_timeout() ==
             std::max(asked.failover_timeout(), to_seconds(governor.in_force().options().failover_grace));
}

// Most constraints can be pushed down only with the cluster view, which follows a start within moments.
bool needs_first_view(const Governor& governor, const Terms& terms) {
  if (governor.view().snapshot_time() != Time() || !governor.in_force().options().pushdown) return false;
  const auto is_constrained = [](const auto& role) {
    return std::ranges::any_of(role.second.entries,
                               [](const EntryInForce& one) { return !one.entry->constraints.empty(); });
  };
  return !governor.cluster_context().summary.dedicating.empty() ||
         std::ranges::any_of(terms.roles, is_constrained);
}

}  // namespace

void FrameworkMachine::connect() {
  if (!has_client() && registration_ == Registration::kUnconfirmed) return end();
  if (actions_.secret_withdrawn()) return has_client() ? retry() : end();
  const std::optional<MasterAbilities> master = actions_.choose_master();
  if (!master) return fail_attempt({.written = false});
  const bool awaits_view = now() <= since_ + kViewTimeForPushdown && !machines_.actions().view_failed() &&
                           needs_first_view(governor(), *live_->session.terms());
  if (awaits_view || must_give_way()) return retry();
  if (id().empty()) return open_stream(*master);
  // A SUBSCRIBE with an id can abort some masters, and one of those may just have taken the leader's address.
  fire(Trigger::kProbe);
  actions_.probe(registration_ != Registration::kUnconfirmed, live_->calls.own_origin());
}

// A master gives a framework to whoever subscribes last, so the proxy must not be last by mistake.
void FrameworkMachine::on_probed(const MasterAbilities& master, const MasterAnswer& answer, Time time) {
  governor().advance(time);
  using enum SubscriptionState;
  const SubscriptionState state = subscription_state_in(answer);
  // The stream is either the last process's or that of a scheduler that went past the proxy.
  if (state == kOtherStream && lost_stream_ == LostStream::kOfFormerProcess) {
    if (!governor().view().known() && now() < since_ + kViewTimeForHolder) return retry();
    if (!may_be_proxied(governor(), live_->session.record().asked().framework_info()))
      lost_stream_ = LostStream::kNone;
  }
  const bool maybe_ours = state == kOtherStream && lost_stream_ != LostStream::kNone;
  if ((state == kOtherStream || state == kOtherDriver) && !maybe_ours) {
    actions_.notice(Notice::kInfo, "has subscribed to the master without the proxy");
    live_->session.finish();
    governor().departures().mark_left(id(), now());
    return conclude();
  }
  if (!has_client() && (maybe_ours || state == kRefused || (state == kUnknown && live_->calls.empty()))) {
    absence_.begin(now(), machines_.absence_times());
    const bool agents_return = governor().view().known() && !governor().view().complete();
    if (state == kUnknown && absence_.note_unknown(now(), machines_.absence_times()) && !agents_return)
      governor().departures().forget(id(), now());
    if (state == kRefused && absence_.note_missing_credentials(now())) {
      actions_.notice(
          Notice::kWarning,
          "has left, and the master wants credentials for it. With an operator credential it is torn "
          "down when its own failover time-out has run; without, when the failover grace ends");
    }
    return end();
  }
  state == kNoLeader || state == kRefused ? fail_attempt(answer) : open_stream(master);
}

void FrameworkMachine::open_stream(const MasterAbilities& master) {
  const bool leaving = client_ == Client::kLeft && is_ready_to_leave();
  if (leaving && absence_.has_left(now()))
    actions_.notice(Notice::kInfo, "has not returned; its own failover time-out applies");
  if (leaving) live_->session.leave(now());
  if (live_->session.finished() || client_ == Client::kDropped) return conclude();
  if (lost_stream_ == LostStream::kOfFormerProcess) lost_stream_ = LostStream::kOfLastAttempt;
  fire(Trigger::kSubscribe);
  actions_.open_stream(live_->session.subscription(master, leaving), live_->calls.own_origin());
}

void FrameworkMachine::on_first_event(mesos::Event& event) {
  Session& session = live_->session;
  const bool subscribed = event.type() == mesos::Event::SUBSCRIBED;
  if (session.subscribe_again(event, now())) {
    if (subscribed) lost_stream_ = LostStream::kOfLastAttempt;
    subscribed ? actions_.set_stream_aside() : actions_.close_stream();
    return open_stream(MasterAbilities(session.negotiation().master()));
  }
  if (!subscribed) {
    if (session.on_event(event, now()) && has_client()) {
      governor().report_turned_away(session.record().asked(), session.record().peer(), Reason::kMaster,
                                    event.error().message());
    }
    // A scheduler that keeps trying has not left. The master may only refuse the role that a reload gave it.
    (void)any_with_same_id([this](FrameworkMachine& other) {
      if (has_client() && other.phase_ == Phase::kAbsent) other.absence_ = {};
      return false;
    });
    emit(event);
    return end();
  }

  auto node = machines_.by_id().extract(entry_);
  node.key() = event.subscribed().framework_id().value();
  entry_ = machines_.by_id().insert(std::move(node));
  (void)any_with_same_id([](FrameworkMachine& other) {
    if (other.phase_ == Phase::kAbsent) other.fire(Trigger::kForget);
    if (other.live_ && other.registration_ != Registration::kUnconfirmed) other.live_->session.finish();
    return false;
  });
  registration_ = std::max(registration_, Registration::kKnown);
  lost_stream_ = LostStream::kNone;
  absence_ = {};
  since_ = now();
  fire(Trigger::kSubscribed);
  actions_.close_former_stream();
  if (session.on_event(event, now()) && registration_ != Registration::kAnnounced)
    announcement_ = std::make_unique<mesos::Event>(event);
  // A framework that knows its id must be known to the next proxy. If the write fails it is served
  // all the same: the store keeps trying, and a full disk must not shut every framework out.
  actions_.flush() ? serve() : actions_.hold_events(true);
}

void FrameworkMachine::on_stored(Time time) {
  governor().advance(time);
  if (phase_ == Phase::kStoring) return serve();
  if (live_) live_->calls.on_stored();
  wake();
}

void FrameworkMachine::serve() {
  fire(Trigger::kStored);
  live_->calls.set_open(true);
  actions_.hold_events(false);
  registration_ = Registration::kAnnounced;
  if (const auto announcement = std::move(announcement_)) emit(*announcement);
}

void FrameworkMachine::fail_attempt(const MasterAnswer& answer) {
  const Session& session = live_->session;
  const bool answered = answer.status != 0 && answer.status != 200;
  if (phase_ == Phase::kSubscribing && !answered && answer.written) lost_stream_ = LostStream::kOfLastAttempt;
  actions_.close_stream();
  if (answered && subscription_state_in(answer) != SubscriptionState::kNoLeader) {
    std::string text = answer.text;
    (void)redact_text(text, session.terms()->shown_as);
    governor().report_turned_away(session.record().asked(), session.record().peer(), Reason::kMaster,
                                  "HTTP " + std::to_string(answer.status) + ": " + text);
    if (registration_ == Registration::kUnconfirmed) return end({answer.status, text, answer.challenge});
  }
  const bool harmless = !answer.written || answer.status == 307 || answer.status == 404;
  const bool in_time = registration_ == Registration::kUnconfirmed && now() < since_ + kRedirectTime;
  if (!has_client() || !session.protocol().subscribes_again || (harmless && in_time)) return retry();
  end({503, std::string(kNoLeaderText)});
}

// The delay doubles from 100 ms to 5 s, less up to half, so that frameworks do not all retry at once.
void FrameworkMachine::retry(Duration extra) {
  const Duration half = std::min(kFirstRetry * (1 << std::min(failures_++, 6)), kLongestRetry) / 2;
  const std::size_t jitter =
      std::hash<std::string>()(id()) + static_cast<std::size_t>(now().time_since_epoch().count());
  fire(Trigger::kRetry, extra + half + Duration(jitter % static_cast<std::size_t>(half.count())));
}

}  // namespace mpp
