#include "proxy/master_links/link.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "policy/protocol/turned_away.h"
#include "policy/resources/redact_text.h"
#include "proxy/master_links/master_links.h"
#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

using std::chrono::milliseconds;
using std::chrono::seconds;

constexpr auto kFirstRetry = milliseconds(100);
constexpr auto kLongestRetry = seconds(5);
constexpr auto kProbeTime = seconds(10);
// For what is already on its way from the master: the last answers, or the end of the stream.
constexpr auto kLingerTime = seconds(3);
// How long a v1 SUBSCRIBE may wait while the proxy follows redirects. mesos-go may wait only 5 s.
constexpr auto kRedirectTime = seconds(4);
// A subscription that lasted this long was no part of a run of failures.
constexpr auto kSteadyTime = seconds(10);
// mesos-go and others close their stream when a call fails or times out, and then subscribe again. A close
// this soon after such a failure is put down to it.
constexpr auto kReactionTime = seconds(5);
// A framework that has left may be about to subscribe straight at the master. Let it get there first.
constexpr auto kHeadStart = seconds(1);
// For the cluster view after a start. A master that refuses the operator API gives none.
constexpr auto kViewTime = seconds(5);

// Whether the master shows the failover time-out that a proxy gives this framework, or nothing is known.
bool may_be_proxied(const LinkContext& context, const FrameworkRecord& record) {
  const mesos::FrameworkInfo& asked = record.asked().framework_info();
  const auto* listed = context.governor.view().framework(asked.id().value());
  return !listed || listed->framework_info().failover_timeout() ==
                        std::max(asked.failover_timeout(), to_seconds(context.config.failover_grace));
}

// Most constraints can be pushed down only with the cluster view, which follows a start within moments.
bool awaits_first_view(const LinkContext& context, const Terms& terms, Time since) {
  const Governor& governor = context.governor;
  if (governor.view().snapshot_time() != Time() || !governor.options().pushdown) return false;
  if (!context.metrics.condition().view_error.empty() || context.loop.now() > since + seconds(2))
    return false;
  const auto is_constrained = [](const auto& role) {
    return std::ranges::any_of(role.second.entries,
                               [](const EntryInForce& one) { return !one.entry->constraints.empty(); });
  };
  return !governor.circumstances().claims.dedicating.empty() ||
         std::ranges::any_of(terms.roles, is_constrained);
}

}  // namespace

Link::Link(MasterLinks& owner, LinkContext& context, Arrival arrival, FrameworkClient* client)
    : owner_(owner),
      context_(context),
      arrival_(std::move(arrival)),
      client_(client),
      session_(context.governor, *this),
      calls_(context, session_, arrival_, *this),
      backoff_(kFirstRetry, kLongestRetry),
      timer_(context.loop, [this] { on_timer(); }),
      since_(context.loop.now()) {}

void Link::open(const mesos::Call::Subscribe& subscribe) {
  id_ = subscribe.framework_info().id().value();
  returning_ = !id_.empty();
  if (const std::string* secret = context_.secrets.secret_of(arrival_.peer.principal())) secret_ = *secret;
  refusal_ = session_.open(subscribe, arrival_.peer, since_);
  timer_.start(Duration::zero());
}

void Link::resume(const FrameworkRecord& record) {
  id_ = record.asked().framework_info().id().value();
  established_ = true;
  stream_in_doubt_ = client_ != nullptr;  // a proxy whose host died has closed nothing
  session_.resume(record, since_);
  timer_.start(Duration::zero());
}

void Link::call(mesos::Call& call, CallOrigin origin) { calls_.add(call, std::move(origin)); }

void Link::set_paused(bool paused) {
  paused_ = paused;
  if (stream_ && phase_ == Phase::kSubscribed) stream_->set_paused(paused);
  if (former_stream_) former_stream_->set_paused(paused);
}

bool Link::may_have_been_driven_off() const {
  const Time lately = context_.loop.now() - kReactionTime;
  if (context_.outages.last() > lately) return true;
  if (hides_master()) return false;  // a driver waits for no answer
  // One that returns under its id and gives up waiting for SUBSCRIBED has tasks to lose. A new one has none.
  return calls_.last_failure() > lately || (!announced_ && returning_);
}

void Link::leave() {
  driven_off_ = may_have_been_driven_off();
  client_ = nullptr;
  set_paused(false);
  wake();
}

void Link::close() {
  client_ = nullptr;
  closing_ = true;
  wake();
}

void Link::deliver(const mesos::Event& event) {
  if (!client_) return;
  outbox_.push_back(event);
  wake();
}

void Link::flush_outbox() {
  if (outbox_.empty() || !announced_) return;
  for (mesos::Event& event : std::exchange(outbox_, {})) {
    if (client_) client_->on_event(event);
  }
}

void Link::wake() {
  if (std::exchange(woken_, true)) return;
  context_.loop.defer([weak = weak_from_this()] {
    if (const auto link = weak.lock()) link->step();
  });
}

void Link::step() {
  woken_ = false;
  if (phase_ == Phase::kEnded) {
    if (!calls_.in_flight()) owner_.remove(*this);
    return;
  }
  flush_outbox();
  if (closing_) return end({});
  if (phase_ == Phase::kDraining && !calls_.in_flight()) return lose("the master's stream has ended", false);
  if (phase_ == Phase::kWaiting && established_ && session_.finished()) return conclude();
  if (phase_ != Phase::kSubscribed) return;

  calls_.pump();
  begin_leaving();
  if (session_.finished()) {
    if (!client_) return conclude();
    if (!timer_.pending()) timer_.start(kLingerTime);
  } else if (left_ && !calls_.in_flight()) {
    lose("the master did not take its own time-out as an update", true);
  }
}

void Link::begin_leaving() {
  if (client_ || left_ || !established_ || !calls_.empty() || session_.finished()) return;
  if (driven_off_) {
    spdlog::info(
        "framework {} may have closed its stream because the proxy failed it, and keeps the failover grace",
        wire::excerpt(id_));
    return close();
  }
  left_ = true;
  session_.leave(context_.loop.now());
  calls_.pump();
}

void Link::on_timer() {
  switch (phase_) {
    case Phase::kWaiting:
      return connect();
    case Phase::kSubscribed:
      return conclude();
    case Phase::kDraining:
      return lose("the master's stream has ended", false);
    case Phase::kEnded:
      calls_.interrupt();
      calls_.refuse_waiting();
      return wake();
    default:
      return;
  }
}

void Link::on_leader_change() {
  const net::Endpoint* leader = context_.master.leader();
  if (!leader || phase_ == Phase::kEnded) return;
  if (phase_ == Phase::kWaiting) {
    backoff_.reset();
    return client_ ? retry() : void();
  }
  if (leader->address == master_.address) return;
  if (phase_ == Phase::kProbing || phase_ == Phase::kSubscribing) {
    return on_attempt_failed({.error = "another master leads"});
  }
  lose("another master leads", false);
}

// A v1 framework shows its secret with every call, so a changed one counts too. A driver showed it once.
bool Link::secret_withdrawn() const {
  if (context_.has_no_secret(arrival_.peer)) return true;
  return secret_ && !arrival_.peer.has_driver_pid() &&
         !context_.secrets.accepts({arrival_.peer.principal(), *secret_});
}

void Link::on_secrets_change() {
  if (phase_ == Phase::kEnded || !client_ || !secret_withdrawn()) return;
  if (!arrival_.peer.has_driver_pid() || !established_) {
    spdlog::warn("the secret of framework {} is withdrawn; closing its stream, with the failover grace",
                 wire::excerpt(id_));
    shut_out_ = true;
    return end(announced_ ? LinkEnd{} : LinkEnd{401, "The principal's secret has been withdrawn"});
  }
  // An error would abort the driver. It waits as it does for a master, and goes on if the secret returns.
  if (phase_ == Phase::kProbing || phase_ == Phase::kSubscribing) {
    on_attempt_failed({.error = "its secret is withdrawn"});
  } else if (phase_ != Phase::kWaiting) {
    lose("its secret is withdrawn", true);
  }
  former_stream_.reset();
}

// Another link has subscribed under this id. A session that was resumed does not hear of that.
bool Link::superseded() const {
  const auto& sessions = context_.governor.sessions();
  const auto found = sessions.find(id_);
  return found != sessions.end() && found->second != &session_;
}

void Link::connect() {
  if (refusal_) return end_with_error(*refusal_);
  if (closing_ || (!client_ && !established_)) return end({});
  if (established_ && (session_.finished() || superseded())) return conclude();
  if (secret_withdrawn()) return client_ ? retry() : end({});
  const net::Endpoint* leader = context_.master.leader();
  if (!leader) return on_attempt_failed({.error = "no master leads", .written = false});
  if (awaits_first_view(context_, *session_.terms(), since_) || !owner_.take_turn(*this)) return retry();
  master_ = *leader;
  context_.mask.learn(master_.address);
  abilities_ = context_.master.abilities();
  if (id_.empty()) return subscribe();

  // A SUBSCRIBE with an id can abort some masters, and one of those may just have taken this address.
  phase_ = Phase::kProbing;
  probe_ = std::make_shared<Probe>(context_.loop, master_, Probe::Question::kAreYouThere,
                                   [this](const ProbeResult& result) { on_version(result); });
}

void Link::on_version(const ProbeResult& result) {
  probe_.reset();
  if (!result.failure.empty()) return on_attempt_failed({.error = result.failure, .written = false});
  abilities_ = MasterAbilities(result.version.number);
  if (!established_) return subscribe();
  const http::Request probe =
      probe_request(id_, has_subscribed() ? stream_id_ : new_stream_id(), calls_.authorization());
  probe_ = http::fetch(context_.loop, master_, probe, kProbeTime,
                       [this](http::Result&& result) { on_probed(result); });
}

// A master gives a framework to whoever subscribes last, so the proxy must not be last by mistake.
void Link::on_probed(const http::Result& result) {
  probe_.reset();
  const SubscriptionState state =
      result.ok() ? subscription_state_in(result.response) : SubscriptionState::kNoLeader;
  // Resumed, and the stream is either the last process's or that of a scheduler that went past the proxy.
  if (state == SubscriptionState::kOtherStream && stream_in_doubt_ && attempts_ == 0) {
    if (!context_.governor.view().known() && context_.loop.now() < since_ + kViewTime) {
      owner_.end_turn(*this);
      return retry();
    }
    stream_in_doubt_ = may_be_proxied(context_, session_.record());
  }
  const bool maybe_ours = state == SubscriptionState::kOtherStream && stream_in_doubt_;
  const bool taken = state == SubscriptionState::kOtherStream || state == SubscriptionState::kOtherDriver;
  if (!client_ && maybe_ours) return end({});  // its absence will be looked into
  if (taken && !maybe_ours) {
    verdict_ = state;
    return end_with_error(kFailedOverText);
  }
  if (!client_ &&
      (state == SubscriptionState::kRefused || (state == SubscriptionState::kUnknown && calls_.empty()))) {
    verdict_ = state;
    return end({});
  }
  if (state == SubscriptionState::kNoLeader || state == SubscriptionState::kRefused)
    return on_attempt_failed(result);
  subscribe();
}

void Link::subscribe() {
  begin_leaving();
  if (closing_ || session_.finished()) return conclude();
  phase_ = Phase::kSubscribing;
  ++attempts_;
  const auto encoding = arrival_.peer.json() ? wire::Encoding::kJson : wire::Encoding::kProtobuf;
  http::Request request =
      scheduler_request(session_.subscription(abilities_), encoding, "", calls_.authorization());
  request.headers.add("Accept", wire::content_type(arrival_.events));
  EventStream::Handler& handler = *this;
  stream_ = std::make_unique<EventStream>(context_, master_, request, arrival_.events, handler);
}

void Link::on_master_event(mesos::Event& event) {
  const mesos::Event::Type type = event.type();
  const bool subscribed = type == mesos::Event::SUBSCRIBED;
  if (phase_ == Phase::kSubscribing ? !subscribed && type != mesos::Event::ERROR : subscribed) return;
  if (phase_ == Phase::kSubscribing && session_.subscribe_again(event, context_.loop.now())) {
    if (subscribed) {
      stream_in_doubt_ = true;
      set_stream_aside();
    } else {
      stream_->mute();
      context_.loop.retire(std::move(stream_));
    }
    return subscribe();
  }
  if (subscribed) return on_subscribed(event);

  pass_on(event);
  if (type == mesos::Event::ERROR) end({});
}

void Link::Stragglers::on_master_event(mesos::Event& event) {
  using mesos::Event;
  const Event::Type type = event.type();
  if (type == Event::UPDATE || type == Event::UPDATE_OPERATION_STATUS || type == Event::MESSAGE ||
      type == Event::FAILURE) {
    if (link.announced_) link.pass_on(event);
  }
}

void Link::pass_on(mesos::Event& event) {
  const bool wanted = session_.on_event(event, context_.loop.now());
  flush_outbox();
  if (wanted && client_) {
    context_.mask.apply(event, arrival_.proxy);
    client_->on_event(event);
  }
}

void Link::on_subscribed(mesos::Event& event) {
  if (event.subscribed().has_master_info()) context_.mask.learn(event.subscribed().master_info());
  owner_.rename(*this, id_, event.subscribed().framework_id().value());
  id_ = event.subscribed().framework_id().value();
  stream_id_ = stream_->id();
  established_ = true;
  stream_in_doubt_ = false;
  since_ = context_.loop.now();
  phase_ = Phase::kStoring;
  former_stream_.reset();
  if (session_.on_event(event, since_) && !announced_) {
    context_.mask.apply(event, arrival_.proxy);
    announcement_ = std::make_unique<mesos::Event>(event);
  }
  owner_.end_turn(*this);
  if (context_.store.flushed()) return on_stored();

  // A framework that knows its id must be known to the next proxy. If the write fails it is served
  // all the same: the store keeps trying, and a full disk must not shut every framework out.
  stream_->set_paused(true);
  context_.store.flush([weak = weak_from_this(), attempt = attempts_](bool) {
    const auto link = weak.lock();
    if (link && link->phase_ == Phase::kStoring && link->attempts_ == attempt) link->on_stored();
  });
}

void Link::on_stored() {
  phase_ = Phase::kSubscribed;
  calls_.open(master_, stream_id_);
  stream_->set_paused(paused_);
  if (const auto announcement = std::move(announcement_); announcement && client_) {
    announced_ = true;
    client_->on_event(*announcement);
  }
  flush_outbox();
  wake();
}

void Link::on_stream_end(const http::Result& result) {
  if (phase_ == Phase::kSubscribing) return on_attempt_failed(result);
  if (!result.ok()) {
    spdlog::warn("framework {} lost its stream from the master: {}", wire::excerpt(id_), result.error);
    context_.master.report_failure();
  }
  phase_ = Phase::kDraining;
  calls_.shut();
  timer_.start(kLingerTime);
  wake();
}

void Link::on_attempt_failed(const http::Result& result) {
  const http::Response& response = result.response;
  const bool answered = result.ok() && response.status != 200;
  const bool refused = answered && subscription_state_in(response) != SubscriptionState::kNoLeader;
  const bool redirected = answered && response.status == 307;
  if (phase_ == Phase::kSubscribing && !answered && result.written) stream_in_doubt_ = true;
  if (redirected) {
    context_.master.report_redirect(response.headers.get("Location"));
  } else if (!refused && phase_ != Phase::kWaiting) {
    context_.master.report_failure();
  }
  end_attempt();

  std::string told = refused ? response.body : "";
  if (refused) {
    (void)redact_text(told, session_.terms()->shown_as);
    context_.mask.apply(told, arrival_.proxy);
    const std::string text = "HTTP " + std::to_string(response.status) + ": " + told;
    report_turned_away(context_.governor, session_.record().asked(), arrival_.peer, Reason::kMaster, text);
  }
  if (refused && !established_) {
    return end({response.status, told, std::string(response.headers.get("WWW-Authenticate"))});
  }
  const bool harmless = redirected || !result.written || (answered && response.status == 404);
  const bool in_time = !established_ && context_.loop.now() < since_ + kRedirectTime;
  if (hides_master() || (harmless && in_time)) return retry();
  end(announced_ ? LinkEnd{} : LinkEnd{503, std::string(kNoLeaderText)});
}

void Link::end_attempt() {
  probe_.reset();
  if (stream_) stream_->mute();
  context_.loop.retire(std::move(stream_));
  owner_.end_turn(*this);
}

void Link::retry() {
  phase_ = Phase::kWaiting;
  timer_.start(backoff_.next());
}

void Link::on_calls_failed(const std::string& reason, bool master_lost) {
  if (phase_ == Phase::kEnded) return on_timer();
  context_.master.report_failure();
  lose(reason, !master_lost && phase_ == Phase::kSubscribed);
}

void Link::lose(const std::string& reason, bool renew) {
  calls_.interrupt();
  set_stream_aside();
  phase_ = Phase::kWaiting;
  if (session_.finished()) return conclude();
  renew = renew || hides_master();
  spdlog::info("{} the subscription of framework {}: {}", renew ? "renewing" : "ending", wire::excerpt(id_),
               reason);
  if (!renew) return end(announced_ ? LinkEnd{} : LinkEnd{503, std::string(kNoLeaderText)});
  session_.stream_lost(client_ != nullptr);
  if (context_.loop.now() > since_ + kSteadyTime) backoff_.reset();
  timer_.start(backoff_.next() + (client_ ? Duration::zero() : kHeadStart));
}

void Link::set_stream_aside() {
  if (!stream_) return;
  stream_->set_handler(stragglers_);
  former_stream_ = std::move(stream_);
}

// The session has nothing more to send.
void Link::conclude() {
  if (client_) return calls_.torn_down() ? end({}) : end_with_error(kFailedOverText);
  // Closing the stream may remove the framework. If it is just coming back, that can wait.
  if (!owner_.take_turn(*this)) return timer_.start(kFirstRetry);
  end({});
}

void Link::end_with_error(std::string_view message) {
  mesos::Event event;
  event.set_type(mesos::Event::ERROR);
  event.mutable_error()->set_message(std::string(message));
  if (client_) client_->on_event(event);
  end({});
}

void Link::end(const LinkEnd& ending) {
  phase_ = Phase::kEnded;
  end_attempt();
  former_stream_.reset();
  calls_.shut();
  calls_.refuse_waiting();
  timer_.start(kLingerTime);
  wake();
  if (client_) std::exchange(client_, nullptr)->on_end(ending);
}

}  // namespace mpp
