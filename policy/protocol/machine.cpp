#include "policy/protocol/machine.h"

#include <algorithm>
#include <utility>

#include "policy/protocol/own_events.h"

namespace mpp {
namespace {

// After a subscription that lasted this long, the delay between retries starts small again.
constexpr Duration kHealthySubscription = std::chrono::seconds(10);
// mesos-go and others close their stream when a call fails or times out, and then subscribe again. A close
// this soon after such a failure is put down to it.
constexpr Duration kReactionTime = std::chrono::seconds(5);
// A framework that has left may be about to subscribe straight at the master. Let it get there first.
constexpr Duration kDirectSubscribeTime = std::chrono::seconds(1);
// How long a driver that was dialled again may hold offers before its first call, and their longest filter.
constexpr Duration kSilenceTime = std::chrono::seconds(10);
constexpr Duration kLongestSilenceFilter = std::chrono::seconds(60);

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
  } else if (client_ == Client::kLeftAfterFailure && is_ready_to_leave()) {
    actions_.notice(Notice::kInfo,
                    "may have closed its stream because the proxy failed it, and keeps the failover grace");
    end();
  } else if (phase_ == Phase::kWaiting && due) {
    connect();
  } else if (phase_ == Phase::kSubscribed) {
    if (due) take_back_offers();
    calls.pump();
    if (is_ready_to_leave()) begin_leaving();
  } else if (phase_ == Phase::kLeaving) {
    calls.pump();
    if (!calls.in_flight())
      on_subscription_lost("the master has yet to take its own failover time-out", true);
  } else if (phase_ == Phase::kDraining && (due || !calls.in_flight())) {
    on_subscription_lost("the master's stream has ended", false);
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
  registration_ = Registration::kUnconfirmed;
  start(Client::kPresent, std::move(authorization));
  if (const auto refusal = live_->session.open(subscribe, peer, now())) {
    deliver(error_event(*refusal));
    end();
  }
}

void FrameworkMachine::resume(Time time) {
  governor().advance(time);
  start_from_record(Client::kRedialled);
  lost_stream_ = LostStream::kOfFormerProcess;  // a proxy whose host died has closed nothing
}

void FrameworkMachine::start_from_record(Client client) {
  registration_ = Registration::kKnown;
  lost_stream_ = LostStream::kNone;
  start(client, {});
  live_->session.resume(*governor().frameworks().record(id()), now());
}

void FrameworkMachine::on_call(mesos::Call& call, CallOrigin origin, Time time) {
  governor().advance(time);
  if (client_ == Client::kRedialled) client_ = Client::kPresent;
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
  if (client_ != Client::kRedialled && client_ != Client::kAborted) return;
  const Duration filter = client_ == Client::kAborted ? Duration::zero() : now() - since_;
  mesos::Call call;
  call.set_type(mesos::Call::DECLINE);
  call.mutable_framework_id()->set_value(id());
  call.mutable_decline()->mutable_filters()->set_refuse_seconds(
      to_seconds(std::min(filter, kLongestSilenceFilter)));
  for (const std::string& offer : live_->session.offers().oldest_first()) {
    call.mutable_decline()->add_offer_ids()->set_value(offer);
    deliver(rescind_event(offer));
  }
  if (call.decline().offer_ids().empty()) return;
  if (client_ == Client::kRedialled) {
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
  const std::vector<std::string> offers = live_->session.offers().oldest_first();
  for (const std::string& offer : offers) deliver(rescind_event(offer));
  return !offers.empty();
}

void FrameworkMachine::on_client_left(Time time) {
  governor().advance(time);
  const Time lately = now() - kReactionTime;
  // One that returns under its id and gives up waiting for SUBSCRIBED has tasks to lose. A new one has none.
  const bool kept_waiting =
      live_->session.protocol().sees_answers &&
      (live_->calls.last_failure() > lately || (registration_ != Registration::kAnnounced && !id().empty()));
  client_ = kept_waiting || machines_.last_outage(now()) > lately ? Client::kLeftAfterFailure : Client::kLeft;
  wake();
}

void FrameworkMachine::drop_client() {
  client_ = Client::kDropped;
  wake();
}

void FrameworkMachine::on_secrets_change(Time time) {
  governor().advance(time);
  if (!has_client() || !actions_.secret_withdrawn()) return;
  if (live_->session.protocol().subscribes_again || registration_ == Registration::kUnconfirmed) {
    actions_.notice(Notice::kWarning,
                    "has had its secret withdrawn; closing its stream, with the failover grace");
    return end({401, "The principal's secret has been withdrawn"});
  }
  // An error would abort the driver. It waits as it does for a master, and goes on if the secret returns.
  if (phase_ != Phase::kWaiting) on_subscription_lost("its secret is withdrawn", true);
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
    // The proxy is stopping, and the master frees these offers when the stream closes.
    if (machines_.stopping() && !live_->session.protocol().subscribes_again) return;
    if (client_ == Client::kRedialled && deadline_ == Time::max()) set_deadline(kSilenceTime);
  }
  actions_.deliver(event);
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

// An event on the stream that is being replaced. The master will not repeat these four types on the new one.
void FrameworkMachine::on_late_event(mesos::Event& event, Time time) {
  using mesos::Event;
  const Event::Type type = event.type();
  const bool is_news = type == Event::UPDATE || type == Event::UPDATE_OPERATION_STATUS ||
                       type == Event::MESSAGE || type == Event::FAILURE;
  if (is_news && registration_ == Registration::kAnnounced && live_->session.on_event(event, time))
    emit(event);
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
    return on_subscription_lost(failure->reason, !failure->master_lost && phase_ == Phase::kSubscribed);
  }
  step(time);
}

void FrameworkMachine::on_leader(bool moved, Time time) {
  governor().advance(time);
  if (phase_ == Phase::kWaiting) {
    failures_ = 0;
    if (has_client()) retry();
  } else if (moved && live_ && phase_ != Phase::kClosing) {
    on_subscription_lost("another master leads", false);
  }
}

// The stream stays open until the next one is in place: with no grace, closing it kills the tasks.
void FrameworkMachine::on_subscription_lost(std::string_view reason, bool renew) {
  if (phase_ == Phase::kProbing || phase_ == Phase::kSubscribing) return fail_attempt({});
  live_->calls.interrupt();
  if (live_->session.finished()) return conclude();
  renew = renew || !has_client() || !live_->session.protocol().subscribes_again;
  actions_.notice(Notice::kInfo, (renew ? "has its subscription renewed: " : "has its subscription ended: ") +
                                     std::string(reason));
  if (!renew) return end({503, std::string(kNoLeaderText)});
  actions_.set_stream_aside();
  live_->session.stream_lost(has_client());
  if (now() > since_ + kHealthySubscription) failures_ = 0;
  retry(has_client() ? Duration::zero() : kDirectSubscribeTime);
}

// Several machines have one framework id while a scheduler subscribes again.

bool FrameworkMachine::any_with_same_id(const std::function<bool(FrameworkMachine&)>& test) const {
  if (id().empty()) return false;
  const auto [first, last] = machines_.by_id().equal_range(id());
  return std::any_of(first, last, [&](const auto& entry) {
    return entry.second != this && entry.second->phase_ != Phase::kGone && test(*entry.second);
  });
}

// Subscribing and closing travel on different connections, and the master could take them in any order. So
// only one machine of an id subscribes at a time, and one whose client has gone lets one with a client go
// first.
bool FrameworkMachine::must_give_way() const {
  return any_with_same_id([this](const FrameworkMachine& other) {
    return other.phase_ == Phase::kProbing || other.phase_ == Phase::kSubscribing ||
           (other.phase_ == Phase::kWaiting && other.has_client() && !has_client());
  });
}

// Whether it is for this machine to watch over a framework on the failover grace.
bool FrameworkMachine::should_watch_absence() const {
  const FrameworkRecord* record = governor().frameworks().record(id());
  return registration_ != Registration::kUnconfirmed && record && !record->has_left_at() &&
         !any_with_same_id(
             [](const FrameworkMachine& other) { return other.registration_ != Registration::kUnconfirmed; });
}

bool FrameworkMachine::is_ready_to_leave() const {
  return !has_client() && registration_ != Registration::kUnconfirmed && live_->calls.empty();
}

}  // namespace mpp
