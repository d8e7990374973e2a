#pragma once

#include <string>

#include "policy/protocol/machines.h"
#include "policy/protocol/master_answer.h"

namespace mpp {

using ListedFramework = mesos::OperatorResponse::GetFrameworks::Framework;

// Watches over a framework whose stream the proxy or the master has closed. Its tasks run on, because the
// proxy gave the master `failover_grace` as its failover_timeout. One that stays away for `absence_timeout`
// while it could be served has left, and gets its own failover_timeout back. It may have moved straight to
// the master instead, and is then left alone.
class Absence {
 public:
  Absence(const Machines& machines, Actions& actions) : machines_(machines), actions_(actions) {}

  // Its scheduler has shown itself, so the time so far does not count.
  void reset() { state_ = {}; }
  // It has left of its own accord. True if it keeps the grace, and is torn down when its own time-out has
  // run.
  [[nodiscard]] bool tears_down_later(const Session& session);
  // Starts `absence_timeout`, unless it is running. In an `outage` of the proxy it could not have returned.
  void review(Duration outage);
  // `listed` is null if the master lacks the framework, or refuses the operator API. True if the proxy is to
  // subscribe as the framework, with its own time-out, and close the stream.
  [[nodiscard]] bool on_listed(const std::string& id, const ListedFramework* listed);
  // A probe has shown that the proxy cannot subscribe as the framework now.
  void on_cannot_subscribe(const std::string& id, SubscriptionState state);
  // The answer to the operator's TEARDOWN. `error` is empty if it worked.
  void on_torn_down(const std::string& id, const std::string& error);

  [[nodiscard]] bool has_left() const { return now() >= state_.left; }
  // The master may still hold the stream of a proxy whose host has died. Linux gives up on such a peer after
  // about 16 minutes.
  [[nodiscard]] bool may_have_dead_stream() const { return now() < state_.left + std::chrono::minutes(20); }
  [[nodiscard]] bool wants_listing() const { return now() >= state_.next_listing; }

 private:
  struct State {
    Time left = Time::max();  // from when it counts as having left
    Time next_listing = Time::max();
    bool by_operator = false;  // it is ended by the operator's TEARDOWN, and not by subscribing as it
    bool lacks_credentials = false;
    bool unknown = false;  // a master has said that it does not know the framework
  };

  [[nodiscard]] Time now() const { return machines_.governor().now(); }
  void begin();

  const Machines& machines_;
  Actions& actions_;
  State state_;
};

}  // namespace mpp
