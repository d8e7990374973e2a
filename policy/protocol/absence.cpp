#include "policy/protocol/absence.h"

#include <algorithm>
#include <utility>

namespace mpp {

void Absence::begin(Time now, const Times& times) {
  if (left_ == Time::max()) left_ = next_look_ = now + times.absence_timeout;
}

void Absence::postpone(Duration time) {
  left_ += time;
  next_look_ += time;
}

bool Absence::note_locked_out(Time now) {
  if (std::exchange(locked_out_, true)) return false;
  next_look_ = now;
  return true;
}

Absence::Step Absence::decide(const FrameworkRecord& record, const ListedFramework* listed,
                              bool secret_withdrawn, const Times& times, Time now) {
  // Linux gives up on a peer that has vanished after about 16 minutes.
  constexpr std::chrono::minutes kDeadStreamTime{20};
  const double own = record.asked().framework_info().failover_timeout();
  const double grace = to_seconds(times.failover_grace);
  next_look_ = now + times.absence_timeout / 5;

  if (own >= grace || (listed && listed->framework_info().failover_timeout() != grace))
    return Step::kMarkLeft;
  if (!listed && now >= left_ + times.failover_grace) return Step::kForget;
  // It is connected to a proxy whose host has died, or else to another proxy, whose grace is not ours to end.
  if (listed && listed->connected()) return now >= left_ + kDeadStreamTime ? Step::kMarkLeft : Step::kWait;
  // It cannot return without a secret, so its staying away says nothing.
  if (secret_withdrawn) return Step::kWait;
  // Without the operator API, subscribing is tried again: the credentials may have been reloaded.
  if (!locked_out_ || !listed) return Step::kRestoreTimeout;
  const Time expiry = left_ + from_seconds(own);
  if (now >= expiry) return Step::kTearDown;
  next_look_ = std::min(next_look_, expiry);
  return Step::kWait;
}

}  // namespace mpp
