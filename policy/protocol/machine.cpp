#include "policy/protocol/machine.h"

#include <algorithm>
#include <utility>

#include "policy/protocol/own_events.h"
#include "policy/resources/redact_text.h"

namespace mpp {
namespace {

using ClientState = Client::State;
using LostStream = Attempts::LostStream;

// For what is already on its way from the master: the last answers, or the end of the stream.
constexpr Duration kLingerTime = std::chrono::seconds(3);
// A framework that has left may be about to subscribe straight at the master. Let it get there first.
constexpr Duration kDirectSubscribeTime = std::chrono::seconds(1);

}  // namespace

FrameworkMachine::Live::Live(Machines& machines, Actions& actions, ClientState state, LostStream lost,
                             std::string authorization)
    : client(machines, actions, session, calls, state),
      session(machines.governor().session_context(), client),
      calls(machines, actions, client, session, std::move(authorization)),
      attempts(machines, session, lost) {}

FrameworkMachine::FrameworkMachine(Machines& machines, Actions& actions, const std::string& framework_id)
    : machines_(machines),
      actions_(actions),
      entry_(machines.by_id().emplace(framework_id, this)),
      absence_(machines, actions) {}

FrameworkMachine::~FrameworkMachine() {
  if (live_) live_->client.drop();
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
  actions_.wake();
}

void FrameworkMachine::step(Time time) {
  governor().advance(time);
  if (!live_) return;
  const bool due = now() >= deadline_;
  if (due) deadline_ = Time::max();
  CallQueue& calls = live_->calls;

  if (phase_ == Phase::kClosing) {
    if (due || !calls.in_flight()) release_session();
  } else if (live_->client.state() == ClientState::kDropped) {
    end();
  } else if (phase_ == Phase::kFinished) {
    // Closing the stream may remove the framework. If it is just coming back, that can wait.
    if (has_client() ? due : !must_give_way()) return end_finished_session();
    if (!has_client()) set_deadline(Attempts::kFirstRetry);
  } else if (live_->session.finished()) {
    next_phase(phase_, Trigger::kFinish) ? fire(Trigger::kFinish, kLingerTime) : end_finished_session();
  } else if (live_->client.state() == ClientState::kLeftAfterFailure && is_ready_to_leave()) {
    actions_.notice(Notice::kInfo,
                    "may have closed its stream because the proxy failed it, and keeps the failover grace");
    end();
  } else if (phase_ == Phase::kWaiting && due) {
    connect();
  } else if (phase_ == Phase::kSubscribed) {
    live_->client.take_back_offers();
    calls.pump();
    if (is_ready_to_leave()) begin_leaving();
  } else if (phase_ == Phase::kLeaving) {
    calls.pump();
    if (!calls.in_flight())
      on_subscription_lost("the master has yet to take its own failover time-out", true);
  } else if (phase_ == Phase::kDraining && (due || !calls.in_flight())) {
    on_subscription_lost("the master's stream has ended", false);
  }
  actions_.set_timer(deadline_);
}

// The client.

void FrameworkMachine::subscribe(const mesos::Call::Subscribe& subscribe, const Peer& peer,
                                 std::string authorization, Time time) {
  governor().advance(time);
  registration_ = Registration::kUnconfirmed;
  live_ = std::make_unique<Live>(machines_, actions_, ClientState::kPresent, LostStream::kNone,
                                 std::move(authorization));
  fire(Trigger::kStart, Duration::zero());
  if (const auto refusal = live_->session.open(subscribe, peer, now())) {
    live_->client.deliver(error_event(*refusal));
    end();
  }
}

void FrameworkMachine::resume(Time time) {
  governor().advance(time);
  // A proxy whose host died has closed nothing.
  start_from_record(ClientState::kRedialled, LostStream::kOfFormerProcess);
}

void FrameworkMachine::start_from_record(ClientState state, LostStream lost) {
  registration_ = Registration::kKnown;
  live_ = std::make_unique<Live>(machines_, actions_, state, lost, "");
  fire(Trigger::kStart, Duration::zero());
  live_->session.resume(*governor().frameworks().record(id()), now());
}

void FrameworkMachine::on_call(mesos::Call& call, CallOrigin origin, Time time) {
  governor().advance(time);
  live_->client.on_call(call, std::move(origin));
}

void FrameworkMachine::on_driver_aborted(Time time) {
  governor().advance(time);
  live_->client.on_aborted();
}

void FrameworkMachine::on_client_left(Time time) {
  governor().advance(time);
  // A returning framework that closes before SUBSCRIBED may have timed out, so its tasks keep the grace.
  live_->client.on_left(registration_ != Registration::kAnnounced && !id().empty());
  actions_.wake();
}

void FrameworkMachine::drop_client() {
  if (live_) live_->client.drop();
  actions_.wake();
}

bool FrameworkMachine::on_stop() {
  actions_.wake();
  return live_ && live_->client.rescind_before_stop();
}

void FrameworkMachine::on_secrets_change(Time time) {
  governor().advance(time);
  if (!has_client() || !actions_.secret_withdrawn()) return;
  if (live_->session.protocol().client_resubscribes || registration_ == Registration::kUnconfirmed) {
    actions_.notice(Notice::kWarning,
                    "has had its secret withdrawn; closing its stream, with the failover grace");
    return end({401, "The principal's secret has been withdrawn"});
  }
  // An error would abort the driver. It waits as it does for a master, and goes on if the secret returns.
  if (phase_ != Phase::kWaiting) on_subscription_lost("its secret is withdrawn", true);
  actions_.close_former_stream();
}

// Getting a stream: waiting, probing, subscribing and storing.

void FrameworkMachine::connect() {
  if (!has_client() && registration_ == Registration::kUnconfirmed) return end();
  if (actions_.secret_withdrawn()) return has_client() ? retry() : end();
  const std::optional<MasterAbilities> master = actions_.choose_master();
  if (!master) return fail_attempt({.written = false});
  if (live_->attempts.awaits_view() || must_give_way()) return retry();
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
  const Attempts::Rival rival = live_->attempts.rival(state);
  if (rival == Attempts::Rival::kNotKnownYet) return retry();
  if (rival == Attempts::Rival::kScheduler) {
    actions_.notice(Notice::kInfo, "has subscribed to the master without the proxy");
    live_->session.finish();
    governor().departures().mark_left(id(), now());
    return end_finished_session();
  }
  if (!has_client() && (rival == Attempts::Rival::kMaybeOwnStream || state == kRefused ||
                        (state == kUnknown && live_->calls.empty()))) {
    absence_.on_cannot_subscribe(id(), state);
    return end();
  }
  state == kNoLeader || state == kRefused ? fail_attempt(answer) : open_stream(master);
}

void FrameworkMachine::open_stream(const MasterAbilities& master) {
  const ClientState client = live_->client.state();
  const bool leaving = client == ClientState::kLeft && is_ready_to_leave();
  if (leaving && absence_.has_left())
    actions_.notice(Notice::kInfo, "has not returned; its own failover time-out applies");
  if (leaving) live_->session.leave(now());
  if (live_->session.finished() || client == ClientState::kDropped) return end_finished_session();
  live_->attempts.on_subscribing();
  fire(Trigger::kSubscribe);
  actions_.open_stream(live_->session.subscription(master, leaving), live_->calls.own_origin());
}

// The SUBSCRIBED or ERROR that answers a SUBSCRIBE.
void FrameworkMachine::on_first_event(mesos::Event& event) {
  Session& session = live_->session;
  const bool subscribed = event.type() == mesos::Event::SUBSCRIBED;
  if (session.subscribe_again(event, now())) {
    if (subscribed) live_->attempts.on_stream_unused();
    subscribed ? actions_.set_stream_aside() : actions_.close_stream();
    return open_stream(MasterAbilities(session.negotiation().master()));
  }
  if (!subscribed) {
    if (session.on_event(event, now()) && has_client()) report_turned_away(event.error().message());
    // A scheduler that keeps trying has not left. The master may only refuse the role that a reload gave it.
    for (FrameworkMachine* other : others_of_same_id()) {
      if (has_client() && other->phase_ == Phase::kAbsent) other->absence_.reset();
    }
    live_->client.emit(event);
    return end();
  }

  auto node = machines_.by_id().extract(entry_);
  node.key() = event.subscribed().framework_id().value();
  entry_ = machines_.by_id().insert(std::move(node));
  for (FrameworkMachine* other : others_of_same_id()) {
    if (other->phase_ == Phase::kAbsent) other->fire(Trigger::kForget);
    if (other->live_ && other->registration_ != Registration::kUnconfirmed) other->live_->session.finish();
  }
  registration_ = std::max(registration_, Registration::kKnown);
  absence_.reset();
  live_->attempts.on_subscribed();
  live_->client.on_subscribed();
  fire(Trigger::kSubscribed);
  actions_.close_former_stream();
  if (session.on_event(event, now()) && registration_ != Registration::kAnnounced)
    live_->announcement = std::make_unique<mesos::Event>(event);
  // A framework that knows its id must be known to the next proxy. If the write fails it is served
  // all the same: the store keeps trying, and a full disk must not shut every framework out.
  actions_.flush() ? serve() : actions_.hold_events(true);
}

void FrameworkMachine::on_stored(Time time) {
  governor().advance(time);
  if (phase_ == Phase::kStoring) return serve();
  if (live_) live_->calls.on_stored();
  actions_.wake();
}

void FrameworkMachine::serve() {
  fire(Trigger::kStored);
  live_->calls.set_open(true);
  actions_.hold_events(false);
  registration_ = Registration::kAnnounced;
  if (const auto announcement = std::move(live_->announcement)) live_->client.emit(*announcement);
}

void FrameworkMachine::fail_attempt(const MasterAnswer& answer) {
  const Session& session = live_->session;
  const bool answered = answer.status != 0 && answer.status != 200;
  if (phase_ == Phase::kSubscribing && !answered && answer.written) live_->attempts.on_stream_unused();
  actions_.close_stream();
  if (answered && subscription_state_in(answer) != SubscriptionState::kNoLeader) {
    std::string text = answer.text;
    (void)redact_text(text, session.terms()->shown_as);
    report_turned_away("HTTP " + std::to_string(answer.status) + ": " + text);
    if (registration_ == Registration::kUnconfirmed) return end({answer.status, text, answer.challenge});
  }
  const bool harmless = !answer.written || answer.status == 307 || answer.status == 404;
  const bool in_time = registration_ == Registration::kUnconfirmed && live_->attempts.may_follow_redirect();
  if (!has_client() || !session.protocol().client_resubscribes || (harmless && in_time)) return retry();
  end({503, std::string(kNoLeaderText)});
}

void FrameworkMachine::report_turned_away(std::string_view detail) {
  const FrameworkRecord& record = live_->session.record();
  governor().report_turned_away(record.asked(), record.peer(), Reason::kMaster, detail);
}

// The master's stream and answers.

void FrameworkMachine::on_event(mesos::Event& event, Time time) {
  governor().advance(time);
  const mesos::Event::Type type = event.type();
  if (phase_ == Phase::kSubscribing) {
    if (type == mesos::Event::SUBSCRIBED || type == mesos::Event::ERROR) on_first_event(event);
  } else if (type != mesos::Event::SUBSCRIBED) {
    if (live_->session.on_event(event, now())) live_->client.emit(event);
    if (type == mesos::Event::ERROR) end();
  }
}

// An event on the stream that is being replaced. The master will not repeat these four types on the new one.
void FrameworkMachine::on_late_event(mesos::Event& event, Time time) {
  using mesos::Event;
  const Event::Type type = event.type();
  const bool is_news = type == Event::UPDATE || type == Event::UPDATE_OPERATION_STATUS ||
                       type == Event::MESSAGE || type == Event::FAILURE;
  if (is_news && registration_ == Registration::kAnnounced && live_->session.on_event(event, time))
    live_->client.emit(event);
}

void FrameworkMachine::on_stream_end(const MasterAnswer& answer, Time time) {
  governor().advance(time);
  if (phase_ == Phase::kSubscribing) return fail_attempt(answer);
  if (answer.status == 0)
    actions_.notice(Notice::kWarning, "lost its stream from the master: " + answer.text);
  if (phase_ == Phase::kFinished) return end_finished_session();
  live_->calls.set_open(false);
  fire(Trigger::kStreamEnded, kLingerTime);
}

void FrameworkMachine::on_answer(MasterAnswer answer, Time time) {
  governor().advance(time);
  if (const auto failure = live_->calls.on_answer(std::move(answer))) {
    if (phase_ == Phase::kClosing) return release_session();
    return on_subscription_lost(failure->reason, !failure->master_lost && phase_ == Phase::kSubscribed);
  }
  step(time);
}

void FrameworkMachine::on_leader(bool moved, Time time) {
  governor().advance(time);
  if (phase_ == Phase::kWaiting) {
    live_->attempts.on_leader();
    if (has_client()) retry();
  } else if (moved && live_ && phase_ != Phase::kClosing) {
    on_subscription_lost("another master leads", false);
  }
}

// The stream stays open until the next one is in place: with no grace, closing it kills the tasks.
void FrameworkMachine::on_subscription_lost(std::string_view reason, bool renew) {
  if (phase_ == Phase::kProbing || phase_ == Phase::kSubscribing) return fail_attempt({});
  live_->calls.interrupt();
  if (live_->session.finished()) return end_finished_session();
  renew = renew || !has_client() || !live_->session.protocol().client_resubscribes;
  actions_.notice(Notice::kInfo, (renew ? "has its subscription renewed: " : "has its subscription ended: ") +
                                     std::string(reason));
  if (!renew) return end({503, std::string(kNoLeaderText)});
  actions_.set_stream_aside();
  live_->session.stream_lost(has_client());
  live_->attempts.on_subscription_lost();
  retry(has_client() ? Duration::zero() : kDirectSubscribeTime);
}

// Giving the stream up.

bool FrameworkMachine::is_ready_to_leave() const {
  return !has_client() && registration_ != Registration::kUnconfirmed && live_->calls.empty();
}

void FrameworkMachine::begin_leaving() {
  if (live_->client.state() != ClientState::kLeft) return actions_.wake();
  if (must_give_way()) return set_deadline(Attempts::kFirstRetry);
  Session& session = live_->session;
  if (absence_.tears_down_later(session)) return end();
  fire(Trigger::kLeave);
  session.leave(now());
  // The master would remove it as soon as the stream closed.
  const Duration timeout = from_seconds(session.record().asked().framework_info().failover_timeout());
  if (timeout == Duration::zero() && !session.finished()) live_->calls.send_teardown();
}

// Unless the framework was torn down, another scheduler has its id.
void FrameworkMachine::end_finished_session() {
  if (!live_->session.torn_down()) live_->client.deliver(error_event(kFailedOverText));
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
  live_->client.drop();
}

void FrameworkMachine::release_session() {
  live_.reset();
  fire(should_watch_absence() ? Trigger::kKeepGrace : Trigger::kForget);
}

// Absence.

bool FrameworkMachine::review_absence(Duration outage) {
  if (phase_ != Phase::kAbsent) return false;
  if (!should_watch_absence()) fire(Trigger::kForget);
  absence_.review(outage);
  return phase_ == Phase::kAbsent && absence_.wants_listing();
}

void FrameworkMachine::on_listed(const ListedFramework* listed) {
  if (phase_ != Phase::kAbsent || !absence_.wants_listing() || !should_watch_absence() ||
      !others_of_same_id().empty() || !absence_.on_listed(id(), listed))
    return;
  const bool hides_dead_stream = !listed && absence_.may_have_dead_stream();
  start_from_record(ClientState::kLeft, hides_dead_stream ? LostStream::kOfLastAttempt : LostStream::kNone);
}

void FrameworkMachine::on_torn_down(const std::string& error, Time time) {
  governor().advance(time);
  absence_.on_torn_down(id(), error);
}

// Several machines have one framework id while a scheduler subscribes again.

std::vector<FrameworkMachine*> FrameworkMachine::others_of_same_id() const {
  std::vector<FrameworkMachine*> others;
  if (id().empty()) return others;
  for (auto [entry, last] = machines_.by_id().equal_range(id()); entry != last; ++entry) {
    if (entry->second != this && entry->second->phase_ != Phase::kGone) others.push_back(entry->second);
  }
  return others;
}

// Subscribing and closing travel on different connections, and the master could take them in any order. So
// only one machine of an id subscribes at a time, and one whose client has gone lets one with a client go
// first.
bool FrameworkMachine::must_give_way() const {
  return std::ranges::any_of(others_of_same_id(), [this](const FrameworkMachine* other) {
    return other->phase_ == Phase::kProbing || other->phase_ == Phase::kSubscribing ||
           (other->phase_ == Phase::kWaiting && other->has_client() && !has_client());
  });
}

// Whether it is for this machine to watch over a framework on the failover grace.
bool FrameworkMachine::should_watch_absence() const {
  const auto is_confirmed = [](const FrameworkMachine* one) {
    return one->registration_ != Registration::kUnconfirmed;
  };
  const FrameworkRecord* record = governor().frameworks().record(id());
  return is_confirmed(this) && record && !record->has_left_at() &&
         std::ranges::none_of(others_of_same_id(), is_confirmed);
}

}  // namespace mpp
