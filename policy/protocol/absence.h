#pragma once

#include "policy/mesos/operator.pb.h"
#include "policy/mesos/record.pb.h"
#include "policy/time.h"

namespace mpp {

using ListedFramework = mesos::OperatorResponse::GetFrameworks::Framework;

// The clock of a framework that lives on the failover grace, because the proxy or the master closed its
// stream. One that stays away for `absence_timeout` while it could be served has left, and gets its own
// time-out back. It may have moved straight to the master instead, and is then left alone.
class Absence {
 public:
  enum class Step {
    kWait,
    kMarkLeft,        // the master has a time-out for it that is not the proxy's to end
    kForget,          // the master has removed it
    kRestoreTimeout,  // subscribe as it, with its own time-out, and close the stream
    kTearDown,        // by the operator API, since its own time-out has run
  };
  struct Times {
    Duration failover_grace, absence_timeout;
  };

  // Does nothing if it has begun.
  void begin(Time now, const Times& times);
  // For time in which the framework could not have returned.
  void postpone(Duration time);
  // The master wants credentials that the proxy does not have. True the first time.
  bool note_locked_out(Time now);

  [[nodiscard]] bool has_left(Time now) const { return now >= left_; }
  [[nodiscard]] bool wants_listing(Time now) const { return now >= next_look_; }
  // `listed` is null if the master lacks the framework, or refuses the operator API.
  [[nodiscard]] Step decide(const FrameworkRecord& record, const ListedFramework* listed,
                            bool secret_withdrawn, const Times& times, Time now);

 private:
  Time left_ = Time::max();  // from when it counts as having left
  Time next_look_ = Time::max();
  bool locked_out_ = false;
};

}  // namespace mpp
