#include "policy/protocol/absence.h"

#include <algorithm>
#include <utility>

namespace mpp {

void Absence::begin(Time now, const Times& times) {
  if (left_ == Time::max()) left_ = next_listing_ = now + times.absence_timeout;
}

void Absence::note_departure(Time now, Duration own_timeout) {
  left_ = now;
  next_listing_ = now + own_timeout;
  by_operator_ = true;
}

void Absence::postpone(Duration time) {
  left_ += time;
  next_listing_ += time;
}

bool Absence::note_missing_credentials(Time now) {
  by_operator_ = true;
  if (std::exchange(lacks_credentials_, true)) return false;
  next_listing_ = now;
  return true;
}

bool Absence::note_unknown(Time now, const Times& times) {
  if (std::exchange(unknown_, true)) return has_left(now);
  next_listing_ = now + times.absence_timeout;
  return false;
}

Absence::Step Absence::decide(const FrameworkRecord& record, const ListedFramework* listed,
                              bool secret_withdrawn, const Times& times, Time now) {
  const double own = record.asked().framework_info().failover_timeout();
  const double grace = to_seconds(times.failover_grace);
  next_listing_ = now + times.absence_timeout / 5;

  if (own >= grace || (listed && listed->framework_info().failover_timeout() != grace))
    return Step::kMarkLeft;
  if (!listed && now >= left_ + times.failover_grace) return Step::kForget;
  // It is connected to a proxy whose host has died, or else to another proxy, whose grace is not ours to end.
  if (listed && listed->connected()) return may_have_dead_stream(now) ? Step::kWait : Step::kMarkLeft;
  // It cannot return without a secret, so its staying away says nothing.
  if (secret_withdrawn) return Step::kWait;
  // Without the operator API, subscribing is tried again: the credentials may have been reloaded.
  if (!by_operator_ || !listed) return Step::kRestoreTimeout;
  const Time expiry = left_ + from_seconds(own);
  if (now >= expiry) return Step::kTearDown;
  next_listing_ = std::min(next_listing_, expiry);
  return Step::kWait;
}

}  // namespace mpp
