#include "proxy/admin/guess_brake.h"

#include <algorithm>

#include "policy/rules/network.h"
#include "policy/text/by_name.h"

namespace mpp {

// One host can use any address of loopback, and any of its IPv6 /64.
std::string GuessBrake::key_of(const net::Address& source) const {
  std::string key = source.is_loopback() ? "loopback" : source.ip();
  if (const auto bytes = parse_ip(key); bytes && key.find('.') == std::string::npos)
    key.assign(bytes->begin(), bytes->begin() + 8);
  return delayed_until_.size() < kMostSources || delayed_until_.contains(key) || source.is_loopback()
             ? key
             : "others";
}

Duration GuessBrake::delay(const net::Address& source, Time now) const {
  const Time* until = find_in(delayed_until_, key_of(source));
  return until != nullptr ? std::max(*until - now, Duration()) : Duration();
}

void GuessBrake::note_wrong_secret(const net::Address& source, Time now) {
  const Time forgiven = now - (kFreeGuesses - 1) * kInterval;
  if (now >= next_cleaning_) {
    std::erase_if(delayed_until_, [&](const auto& entry) { return entry.second <= forgiven; });
    next_cleaning_ = now + kLongestWait;
  }
  Time& until = delayed_until_[key_of(source)];
  until = std::min<Time>(std::max(until, forgiven) + kInterval, now + kLongestWait);
}

}  // namespace mpp
