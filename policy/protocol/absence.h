#pragma once

#include "policy/mesos/operator.pb.h"
#include "policy/mesos/record.pb.h"
#include "policy/time.h"

namespace mpp {

using ListedFramework = mesos::OperatorResponse::GetFrameworks::Framework;

// Times a framework whose stream the proxy or the master has closed. Its tasks run on, because the proxy gave
// the master `failover_grace` as its failover_timeout. One that stays away for `absence_timeout` while it
// could be served has left, and gets its own failover_timeout back. It may have moved straight to the master
// instead, and is then left alone.
class Absence {
 public:
  enum class Step {
    kWait,
    kMarkLeft,        // the master's failover_timeout is not the proxy's grace, so leave it to the master
    kForget,          // the master has removed it
    kRestoreTimeout,  // subscribe as it, with its own time-out, and close the stream
    kTearDown,        // by the operator API, since its own time-out has run
  };
  struct Times {
    Duration failover_grace, absence_timeout;
  };

  // Starts `absence_timeout`, unless it is running.
  void begin(Time now, const Times& times);
  // It has left of its own accord, and is to be torn down after `own_timeout`.
  void note_departure(Time now, Duration own_timeout);
  void note_refused_teardown() { by_operator_ = false; }
  // Adds the length of an outage of the proxy, in which the framework could not have returned.
  void postpone(Duration time);
  // The master wants credentials that the proxy does not have. True the first time.
  bool note_missing_credentials(Time now);

  // The master does not know the framework. True if it has left, and the master has said so before: a new
  // master knows it only once an agent has brought one of its tasks back.
  bool note_unknown(Time now, const Times& times);

  [[nodiscard]] bool has_left(Time now) const { return now >= left_; }
  // The master may still hold the stream of a proxy whose host has died. Linux gives up on such a peer after
  // about 16 minutes.
  [[nodiscard]] bool may_have_dead_stream(Time now) const { return now < left_ + std::chrono::minutes(20); }
  [[nodiscard]] bool wants_listing(Time now) const { return now >= next_listing_; }
  // `listed` is null if the master lacks the framework, or refuses the operator API.
  [[nodiscard]] Step decide(const FrameworkRecord& record, const ListedFramework* listed,
                            bool secret_withdrawn, const Times& times, Time now);

 private:
  Time left_ = Time::max();  // from when it counts as having left
  Time next_listing_ = Time::max();
  bool by_operator_ = false;  // it is ended by the operator's TEARDOWN, and not by subscribing as it
  bool lacks_credentials_ = false;
  bool unknown_ = false;
};

}  // namespace mpp
