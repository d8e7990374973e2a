#include "policy/protocol/client.h"

#include <algorithm>
#include <utility>

#include "policy/protocol/own_events.h"

namespace mpp {
namespace {

// mesos-go and others close their stream when a call fails or times out, and then subscribe again. A close
// this soon after such a failure is put down to it.
constexpr Duration kReactionTime = std::chrono::seconds(5);
// How long a driver that was dialled again may hold offers before its first call, and their longest filter.
constexpr Duration kSilenceTime = std::chrono::seconds(10);
constexpr Duration kLongestSilenceFilter = std::chrono::seconds(60);

}  // namespace

void Client::on_call(mesos::Call& call, CallOrigin origin) {
  if (state_ == State::kRedialled) state_ = State::kPresent;
  const bool wants_offers =
      call.type() == mesos::Call::REVIVE || call.type() == mesos::Call::UPDATE_FRAMEWORK;
  if (state_ == State::kAborted && wants_offers) return actions_.notice(Notice::kInactiveDriver, {});
  calls_.add(call, std::move(origin));
}

// v1 has no call that deactivates a framework. With every role suppressed, this comes nearest.
void Client::on_aborted() {
  state_ = State::kAborted;
  take_back_after(Duration::zero());
}

void Client::on_left(bool awaits_subscribed) {
  const Time lately = now() - kReactionTime;
  const bool kept_waiting =
      session_.protocol().sees_answers && (calls_.last_failure() > lately || awaits_subscribed);
  state_ = kept_waiting || machines_.outages().last(now()) > lately ? State::kLeftAfterFailure : State::kLeft;
}

void Client::on_subscribed() {
  subscribed_at_ = now();
  take_back_at_ = Time::max();
}

// The offers stay usable, so that a launch that crosses this still works.
bool Client::rescind_before_stop() {
  if (!present() || session_.protocol().client_resubscribes) return false;
  const std::vector<std::string> offers = session_.offers().oldest_first();
  for (const std::string& offer : offers) deliver(rescind_event(offer));
  return !offers.empty();
}

void Client::take_back_offers() {
  if (state_ != State::kRedialled && state_ != State::kAborted) return;
  if (now() < take_back_at_) return actions_.set_timer(take_back_at_);
  take_back_at_ = Time::max();
  const Duration filter = state_ == State::kAborted ? Duration::zero() : now() - subscribed_at_;
  mesos::Call call;
  call.set_type(mesos::Call::DECLINE);
  call.mutable_framework_id()->set_value(session_.id());
  call.mutable_decline()->mutable_filters()->set_refuse_seconds(
      to_seconds(std::min(filter, kLongestSilenceFilter)));
  for (const std::string& offer : session_.offers().oldest_first()) {
    call.mutable_decline()->add_offer_ids()->set_value(offer);
    deliver(rescind_event(offer));
  }
  if (call.decline().offer_ids().empty()) return;
  if (state_ == State::kRedialled) {
    actions_.notice(
        Notice::kSilentDriver,
        "has sent nothing since the proxy dialled its driver again, so its offers are taken back");
  }
  calls_.add(call, {});
}

void Client::deliver(const mesos::Event& event) {
  if (!present()) return;
  mesos::Event copy = event;
  emit(copy);
}

void Client::emit(mesos::Event& event) {
  if (!present()) return;
  if (event.type() == mesos::Event::OFFERS) {
    if (state_ == State::kAborted) return take_back_after(Duration::zero());
    // The proxy is stopping, and the master frees these offers when the stream closes.
    if (machines_.stopping() && !session_.protocol().client_resubscribes) return;
    if (state_ == State::kRedialled && take_back_at_ == Time::max()) take_back_after(kSilenceTime);
  }
  actions_.deliver(event);
}

}  // namespace mpp
