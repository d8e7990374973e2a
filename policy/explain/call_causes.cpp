#include "policy/explain/parts.h"
#include "policy/text/words.h"

namespace mpp {

void add_call_causes(Draft& draft, const Session& session) {
  constexpr std::chrono::minutes kLately{1};
  constexpr std::chrono::seconds kFelt{5};
  const CallRate::Delay& delay = session.call_rate().last_delay();
  const Entry* limiter = session.terms()->call_limiter;
  if (draft.now - delay.seen > kLately || (delay.masters_rate == 0 && !limiter)) return;
  const auto number = [](double value) { return milli_text(to_milli(value)); };
  const std::string cause =
      delay.masters_rate > 0 ? "the master's --rate_limits allow " + number(delay.masters_rate) +
                                   " a second to it and the drivers that share its limit."
                             : "calls_per_second of " + title_of(*limiter) + " (" + to_text(limiter->place) +
                                   ") passes on " + number(*limiter->calls_per_second) + " a second.";
  draft.blame_if(delay.length >= kFelt, "calls_wait",
                 "Its calls, launches too, wait in the proxy, the latest for " +
                     number(to_seconds(delay.length)) + " s: " + cause);
}

}  // namespace mpp
