#include "policy/protocol/machine.h"

#include <algorithm>
#include <utility>

#include "policy/protocol/own_events.h"
#include "policy/protocol/turned_away.h"
#include "policy/resources/redact_text.h"

namespace mpp {
namespace {

constexpr Duration kFirstRetry = std::chrono::milliseconds(100);
constexpr Duration kLongestRetry = std::chrono::seconds(5);
// For what is already on its way from the master: the last answers, or the end of the stream.
constexpr Duration kLingerTime = std::chrono::seconds(3);
// How long a v1 SUBSCRIBE may wait while the proxy follows redirects. mesos-go may wait only 5 s.
constexpr Duration kRedirectTime = std::chrono::seconds(4);
// A subscription that lasted this long was no part of a run of failures.
constexpr Duration kSteadyTime = std::chrono::seconds(10);
// mesos-go and others close their stream when a call fails or times out, and then subscribe again. A close
// this soon after such a failure is put down to it.
constexpr Duration kReactionTime = std::chrono::seconds(5);
// A framework that has left may be about to subscribe straight at the master. Let it get there first.
constexpr Duration kHeadStart = std::chrono::seconds(1);
// How long a driver that was dialled again may hold offers before its first call, and their longest filter.
constexpr Duration kSilenceTime = std::chrono::seconds(10);
constexpr Duration kLongestSilenceFilter = std::chrono::seconds(60);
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
  return !governor.circumstances().claims.dedicating.empty() ||
         std::ranges::any_of(terms.roles, is_constrained);
}

}  // namespace

FrameworkMachine::FrameworkMachine(Machines& machines, Actions& actions, const std::string& framework_id)
    : machines_(machines), actions_(actions), entry_(machines.by_id().emplace(framework_id, this)) {}

FrameworkMachine::~FrameworkMachine() {
  client_ = Client::kDropped;
  live_.reset();
  machines_.by_id().erase(entry_);
}

void FrameworkMachine::fire(Trigger trigger, Duration timeout) {
  const std::optional<Phase> next = next_phase(phase_, trigger);
  if (!next) {
    actions_.notice(Notice::kBug, "has no transition " + std::to_string(static_cast<int>(trigger)) +
                                      " from the phase '" + std::string(name_of(phase_)) + "'");
    if (has_client()) actions_.end({});
    return drop_client();
  }
  phase_ = *next;
  deadline_ = Time::max();
  if (timeout != Duration::max()) set_deadline(timeout);
  wake();
}

void FrameworkMachine::set_deadline(Duration timeout) { actions_.set_timer(deadline_ = now() + timeout); }

void FrameworkMachine::step(Time time) {
  governor().advance(time);
  if (!live_) return;
  const bool due = now() >= deadline_;
  if (due) deadline_ = Time::max();
  CallQueue& calls = live_->calls;

  if (phase_ == Phase::kClosing) {
    if (due || !calls.in_flight()) retire();
  } else if (client_ == Client::kDropped) {
    end();
  } else if (phase_ == Phase::kFinished) {
    // Closing the stream may remove the framework. If it is just coming back, that can wait.
    if (has_client() ? due : !must_give_way()) return conclude();
    if (!has_client()) set_deadline(kFirstRetry);
  } else if (live_->session.finished()) {
    next_phase(phase_, Trigger::kFinish) ? fire(Trigger::kFinish, kLingerTime) : conclude();
  } else if (client_ == Client::kDrivenOff && has_last_call_gone()) {
    actions_.notice(Notice::kInfo,
                    "may have closed its stream because the proxy failed it, and keeps the failover grace");
    end();
  } else if (phase_ == Phase::kWaiting && due) {
    connect();
  } else if (phase_ == Phase::kSubscribed) {
    if (due) take_back_offers();
    calls.pump();
    if (has_last_call_gone()) begin_leaving();
  } else if (phase_ == Phase::kLeaving) {
    calls.pump();
    if (!calls.in_flight()) lose("the master has yet to take its own failover time-out", true);
  } else if (phase_ == Phase::kDraining && (due || !calls.in_flight())) {
    lose("the master's stream has ended", false);
  }
  if (deadline_ != Time::max()) actions_.set_timer(deadline_);
}

// The client.

void FrameworkMachine::start(Client client, std::string authorization) {
  SessionHost& host = *this;
  live_ = std::make_unique<Live>(machines_, actions_, host, std::move(authorization));
  client_ = client;
  since_ = now();
  failures_ = 0;
  fire(Trigger::kStart, Duration::zero());
}

void FrameworkMachine::subscribe(const mesos::Call::Subscribe& subscribe, const Peer& peer,
                                 std::string authorization, Time time) {
  governor().advance(time);
  standing_ = Standing::kUnconfirmed;
  start(Client::kPresent, std::move(authorization));
  if (const auto refusal = live_->session.open(subscribe, peer, now())) {
    deliver(error_event(*refusal));
    end();
  }
}

void FrameworkMachine::resume(Time time) {
  governor().advance(time);
  start_from_record(Client::kUnheard);
  lost_stream_ = LostStream::kOfFormerProcess;  // a proxy whose host died has closed nothing
}

void FrameworkMachine::start_from_record(Client client) {
  standing_ = Standing::kKnown;
  lost_stream_ = LostStream::kNone;
  start(client, {});
  live_->session.resume(*governor().frameworks().record(id()), now());
}

void FrameworkMachine::on_call(mesos::Call& call, CallOrigin origin, Time time) {
  governor().advance(time);
  if (client_ == Client::kUnheard) client_ = Client::kPresent;
  const bool wants_offers =
      call.type() == mesos::Call::REVIVE || call.type() == mesos::Call::UPDATE_FRAMEWORK;
  if (client_ == Client::kAborted && wants_offers) return actions_.notice(Notice::kInactiveDriver, {});
  live_->calls.add(call, std::move(origin));
}

// v1 has no call that deactivates a framework. With every role suppressed, this comes nearest.
void FrameworkMachine::on_driver_aborted(Time time) {
  governor().advance(time);
  client_ = Client::kAborted;
  if (phase_ == Phase::kSubscribed) set_deadline(Duration::zero());
}

void FrameworkMachine::take_back_offers() {
  if (client_ != Client::kUnheard && client_ != Client::kAborted) return;
  const Duration filter = client_ == Client::kAborted ? Duration::zero() : now() - since_;
  mesos::Call call;
  call.set_type(mesos::Call::DECLINE);
  call.mutable_framework_id()->set_value(id());
  call.mutable_decline()->mutable_filters()->set_refuse_seconds(
      to_seconds(std::min(filter, kLongestSilenceFilter)));
  for (const std::string& offer : live_->session.offers().book().oldest_first()) {
    call.mutable_decline()->add_offer_ids()->set_value(offer);
    deliver(rescind_event(offer));
  }
  if (call.decline().offer_ids().empty()) return;
  if (client_ == Client::kUnheard) {
    actions_.notice(
        Notice::kSilentDriver,
        "has sent nothing since the proxy dialled its driver again, so its offers are taken back");
  }
  live_->calls.add(call, {});
}

// The offers stay usable, so that a launch that crosses this still works.
bool FrameworkMachine::on_stop() {
  wake();
  if (!has_client() || live_->session.protocol().subscribes_again) return false;
  const std::vector<std::string> offers = live_->session.offers().book().oldest_first();
  for (const std::string& offer : offers) deliver(rescind_event(offer));
  return !offers.empty();
}

void FrameworkMachine::on_client_left(Time time) {
  governor().advance(time);
  const Time lately = now() - kReactionTime;
  // One that returns under its id and gives up waiting for SUBSCRIBED has tasks to lose. A new one has none.
  const bool kept_waiting =
      live_->session.protocol().sees_answers &&
      (live_->calls.last_failure() > lately || (standing_ != Standing::kAnnounced && !id().empty()));
  client_ = kept_waiting || machines_.last_outage(now()) > lately ? Client::kDrivenOff : Client::kLeft;
  wake();
}

void FrameworkMachine::drop_client() {
  client_ = Client::kDropped;
  wake();
}

void FrameworkMachine::on_secrets_change(Time time) {
  governor().advance(time);
  if (!has_client() || !actions_.secret_withdrawn()) return;
  if (live_->session.protocol().subscribes_again || standing_ == Standing::kUnconfirmed) {
    actions_.notice(Notice::kWarning,
                    "has had its secret withdrawn; closing its stream, with the failover grace");
    return end({401, "The principal's secret has been withdrawn"});
  }
  // An error would abort the driver. It waits as it does for a master, and goes on if the secret returns.
  if (phase_ != Phase::kWaiting) lose("its secret is withdrawn", true);
  actions_.close_former_stream();
}

void FrameworkMachine::deliver(const mesos::Event& event) {
  if (!has_client()) return;
  mesos::Event copy = event;
  emit(copy);
}

void FrameworkMachine::emit(mesos::Event& event) {
  if (!has_client()) return;
  if (event.type() == mesos::Event::OFFERS) {
    if (client_ == Client::kAborted) return set_deadline(Duration::zero());
    // The master frees them when the stream closes.
    if (machines_.stopping() && !live_->session.protocol().subscribes_again) return;
    if (client_ == Client::kUnheard && deadline_ == Time::max()) set_deadline(kSilenceTime);
  }
  actions_.deliver(event);
}

// Subscribing.

void FrameworkMachine::connect() {
  if (!has_client() && standing_ == Standing::kUnconfirmed) return end();
  if (actions_.secret_withdrawn()) return has_client() ? retry() : end();
  const std::optional<MasterAbilities> master = actions_.choose_master();
  if (!master) return fail_attempt({.written = false});
  const bool awaits_view = now() <= since_ + kViewTimeForPushdown && !machines_.actions().view_failed() &&
                           needs_first_view(governor(), *live_->session.terms());
  if (awaits_view || must_give_way()) return retry();
  if (id().empty()) return open_stream(*master);
  // A SUBSCRIBE with an id can abort some masters, and one of those may just have taken the leader's address.
  fire(Trigger::kProbe);
  actions_.probe(standing_ != Standing::kUnconfirmed, live_->calls.own_origin());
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
    if (state == kRefused && absence_.note_locked_out(now())) {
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
  const bool leaving = client_ == Client::kLeft && has_last_call_gone();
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
      report_turned_away(governor(), session.record().asked(), session.record().peer(), Reason::kMaster,
                         event.error().message());
    }
    emit(event);
    return end();
  }

  auto node = machines_.by_id().extract(entry_);
  node.key() = event.subscribed().framework_id().value();
  entry_ = machines_.by_id().insert(std::move(node));
  (void)any_twin([](FrameworkMachine& twin) {
    if (twin.phase_ == Phase::kAbsent) twin.fire(Trigger::kForget);
    if (twin.live_ && twin.standing_ != Standing::kUnconfirmed) twin.live_->session.finish();
    return false;
  });
  standing_ = std::max(standing_, Standing::kKnown);
  lost_stream_ = LostStream::kNone;
  absence_ = {};
  since_ = now();
  fire(Trigger::kSubscribed);
  actions_.close_former_stream();
  if (session.on_event(event, now()) && standing_ != Standing::kAnnounced)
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
  standing_ = Standing::kAnnounced;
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
    report_turned_away(governor(), session.record().asked(), session.record().peer(), Reason::kMaster,
                       "HTTP " + std::to_string(answer.status) + ": " + text);
    if (standing_ == Standing::kUnconfirmed) return end({answer.status, text, answer.challenge});
  }
  const bool harmless = !answer.written || answer.status == 307 || answer.status == 404;
  const bool in_time = standing_ == Standing::kUnconfirmed && now() < since_ + kRedirectTime;
  if (!has_client() || !session.protocol().subscribes_again || (harmless && in_time)) return retry();
  end({503, std::string(kNoLeaderText)});
}

// The delay lies between half of a ceiling and the ceiling, so that those who failed together part ways.
void FrameworkMachine::retry(Duration extra) {
  const Duration half = std::min(kFirstRetry * (1 << std::min(failures_++, 6)), kLongestRetry) / 2;
  const std::size_t dice =
      std::hash<std::string>()(id()) + static_cast<std::size_t>(now().time_since_epoch().count());
  fire(Trigger::kRetry, extra + half + Duration(dice % static_cast<std::size_t>(half.count())));
}

// The master's stream and answers.

void FrameworkMachine::on_event(mesos::Event& event, Time time) {
  governor().advance(time);
  const mesos::Event::Type type = event.type();
  if (phase_ == Phase::kSubscribing) {
    if (type == mesos::Event::SUBSCRIBED || type == mesos::Event::ERROR) on_first_event(event);
  } else if (type != mesos::Event::SUBSCRIBED) {
    if (live_->session.on_event(event, now())) emit(event);
    if (type == mesos::Event::ERROR) end();
  }
}

// Of what still comes on the former stream, the master will not send these again.
void FrameworkMachine::on_late_event(mesos::Event& event, Time time) {
  using mesos::Event;
  const Event::Type type = event.type();
  const bool is_news = type == Event::UPDATE || type == Event::UPDATE_OPERATION_STATUS ||
                       type == Event::MESSAGE || type == Event::FAILURE;
  if (is_news && standing_ == Standing::kAnnounced && live_->session.on_event(event, time)) emit(event);
}

void FrameworkMachine::on_stream_end(const MasterAnswer& answer, Time time) {
  governor().advance(time);
  if (phase_ == Phase::kSubscribing) return fail_attempt(answer);
  if (answer.status == 0)
    actions_.notice(Notice::kWarning, "lost its stream from the master: " + answer.text);
  if (phase_ == Phase::kFinished) return conclude();
  live_->calls.set_open(false);
  fire(Trigger::kStreamEnded, kLingerTime);
}

void FrameworkMachine::on_answer(MasterAnswer answer, Time time) {
  governor().advance(time);
  if (const auto failure = live_->calls.on_answer(std::move(answer))) {
    if (phase_ == Phase::kClosing) return retire();
    return lose(failure->reason, !failure->master_lost && phase_ == Phase::kSubscribed);
  }
  step(time);
}

void FrameworkMachine::on_leader(bool moved, Time time) {
  governor().advance(time);
  if (phase_ == Phase::kWaiting) {
    failures_ = 0;
    if (has_client()) retry();
  } else if (moved && live_ && phase_ != Phase::kClosing) {
    lose("another master leads", false);
  }
}

// The stream stays open until the next one is in place: with no grace, closing it kills the tasks.
void FrameworkMachine::lose(std::string_view reason, bool renew) {
  if (phase_ == Phase::kProbing || phase_ == Phase::kSubscribing) return fail_attempt({});
  live_->calls.interrupt();
  if (live_->session.finished()) return conclude();
  renew = renew || !has_client() || !live_->session.protocol().subscribes_again;
  actions_.notice(Notice::kInfo, (renew ? "has its subscription renewed: " : "has its subscription ended: ") +
                                     std::string(reason));
  if (!renew) return end({503, std::string(kNoLeaderText)});
  actions_.set_stream_aside();
  live_->session.stream_lost(has_client());
  if (now() > since_ + kSteadyTime) failures_ = 0;
  retry(has_client() ? Duration::zero() : kHeadStart);
}

// The end.

void FrameworkMachine::begin_leaving() {
  if (client_ != Client::kLeft) return wake();
  if (must_give_way()) return set_deadline(kFirstRetry);
  Session& session = live_->session;
  const Duration timeout = from_seconds(session.record().asked().framework_info().failover_timeout());
  if (timeout > Duration::zero() && can_end_it_later()) {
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
bool FrameworkMachine::can_end_it_later() const {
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
  if (has_client()) actions_.end(standing_ == Standing::kAnnounced ? of_stream : ending);
  client_ = Client::kDropped;
}

void FrameworkMachine::retire() {
  live_.reset();
  announcement_.reset();
  fire(is_watched() ? Trigger::kKeepGrace : Trigger::kForget);
}

// Absence.

bool FrameworkMachine::review_absence(Duration outage) {
  if (phase_ != Phase::kAbsent) return false;
  if (!is_watched()) fire(Trigger::kForget);
  if (!machines_.actions().has_leader()) absence_ = {};
  absence_.begin(now(), machines_.absence_times());
  absence_.postpone(outage);
  return phase_ == Phase::kAbsent && absence_.wants_listing(now());
}

void FrameworkMachine::on_listed(const ListedFramework* listed) {
  const auto any = [](const FrameworkMachine&) { return true; };
  if (phase_ != Phase::kAbsent || !absence_.wants_listing(now()) || !is_watched() || any_twin(any)) return;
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

// Twins: other machines with the same framework id, as while a framework subscribes again.

template <typename Test>
bool FrameworkMachine::any_twin(const Test& test) const {
  if (id().empty()) return false;
  const auto [first, last] = machines_.by_id().equal_range(id());
  return std::any_of(first, last, [&](const auto& entry) {
    return entry.second != this && entry.second->phase_ != Phase::kGone && test(*entry.second);
  });
}

// Subscribing and closing travel on different connections, and the master could take them in any order. So
// twins take turns, and one whose client has gone lets one with a client go first.
bool FrameworkMachine::must_give_way() const {
  return any_twin([this](const FrameworkMachine& twin) {
    return twin.phase_ == Phase::kProbing || twin.phase_ == Phase::kSubscribing ||
           (twin.phase_ == Phase::kWaiting && twin.has_client() && !has_client());
  });
}

// Whether it is for this machine to watch over a framework on the failover grace.
bool FrameworkMachine::is_watched() const {
  const FrameworkRecord* record = governor().frameworks().record(id());
  return standing_ != Standing::kUnconfirmed && record && !record->has_left_at() &&
         !any_twin([](const FrameworkMachine& twin) { return twin.standing_ != Standing::kUnconfirmed; });
}

bool FrameworkMachine::has_last_call_gone() const {
  return !has_client() && standing_ != Standing::kUnconfirmed && live_->calls.empty();
}

}  // namespace mpp
