#include "policy/protocol/attempts.h"

#include <algorithm>

#include "policy/engine/dependence.h"

namespace mpp {
namespace {

constexpr Duration kLongestRetry = std::chrono::seconds(5);
// After a subscription that lasted this long, the delay between retries starts small again.
constexpr Duration kHealthySubscription = std::chrono::seconds(10);
// mesos-go may wait only 5 s for the answer to its SUBSCRIBE.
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

}  // namespace

bool Attempts::awaits_view() const {
  const Governor& governor = machines_.governor();
  return now() <= since_ + kViewTimeForPushdown && !machines_.actions().view_failed() &&
         governor.view().snapshot_time() == Time() && governor.in_force().options().pushdown &&
         is_constrained(*session_.terms(), governor.cluster_context().summary);
}

Attempts::Rival Attempts::rival(SubscriptionState state) {
  if (state == SubscriptionState::kOtherDriver) return Rival::kScheduler;
  if (state != SubscriptionState::kOtherStream) return Rival::kNone;
  // The stream is either the former process's or that of a scheduler that went past the proxy.
  if (const Governor& governor = machines_.governor(); lost_ == LostStream::kOfFormerProcess) {
    if (!governor.view().known() && now() < since_ + kViewTimeForHolder) return Rival::kNotKnownYet;
    if (!may_be_proxied(governor, session_.record().asked().framework_info())) lost_ = LostStream::kNone;
  }
  return lost_ == LostStream::kNone ? Rival::kScheduler : Rival::kMaybeOwnStream;
}

bool Attempts::may_follow_redirect() const { return now() < since_ + kRedirectTime; }

// The delay doubles from 100 ms to 5 s, less up to half, so that frameworks do not all retry at once.
Duration Attempts::next_delay() {
  const Duration half = std::min(kFirstRetry * (1 << std::min(failures_++, 6)), kLongestRetry) / 2;
  const std::size_t jitter =
      std::hash<std::string>()(session_.id()) + static_cast<std::size_t>(now().time_since_epoch().count());
  return half + Duration(jitter % static_cast<std::size_t>(half.count()));
}

void Attempts::on_subscribing() {
  if (lost_ == LostStream::kOfFormerProcess) lost_ = LostStream::kOfLastAttempt;
}

void Attempts::on_subscribed() {
  lost_ = LostStream::kNone;
  since_ = now();
}

void Attempts::on_subscription_lost() {
  if (now() > since_ + kHealthySubscription) failures_ = 0;
}

}  // namespace mpp
