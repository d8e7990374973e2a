#pragma once

#include "policy/protocol/machines.h"
#include "policy/protocol/master_answer.h"

namespace mpp {

// One machine's attempts to get a stream from the master: when the next one is made, and whether it may
// take the framework from whoever holds it there.
class Attempts {
 public:
  // The master may hold a stream for the framework that the proxy opened but whose Mesos-Stream-Id it does
  // not know: one of the proxy's former process, or of a SUBSCRIBE that got no answer.
  enum class LostStream { kNone, kOfFormerProcess, kOfLastAttempt };
  // Who else holds the framework at the master.
  enum class Rival {
    kNone,
    kMaybeOwnStream,  // see LostStream
    kScheduler,       // it has gone past the proxy
    kNotKnownYet,
  };

  static constexpr Duration kFirstRetry = std::chrono::milliseconds(100);

  // It only keeps `session`.
  Attempts(const Machines& machines, const Session& session, LostStream lost)
      : machines_(machines), session_(session), lost_(lost), since_(now()) {}

  // Most constraints can be pushed down only with the cluster view, which follows a start within moments.
  [[nodiscard]] bool awaits_view() const;
  // Reads the answer to a probe.
  [[nodiscard]] Rival rival(SubscriptionState state);
  // A new client's SUBSCRIBE may still wait while the proxy follows redirects.
  [[nodiscard]] bool may_follow_redirect() const;
  [[nodiscard]] Duration next_delay();

  void on_subscribing();
  // The master may have taken the last SUBSCRIBE, but the proxy does not use its stream.
  void on_stream_unused() { lost_ = LostStream::kOfLastAttempt; }
  void on_subscribed();
  void on_subscription_lost();
  void on_leader() { failures_ = 0; }

 private:
  [[nodiscard]] Time now() const { return machines_.governor().now(); }

  const Machines& machines_;
  const Session& session_;
  LostStream lost_;
  Time since_;        // when the machine was started, or last subscribed
  int failures_ = 0;  // in a row
};

}  // namespace mpp
