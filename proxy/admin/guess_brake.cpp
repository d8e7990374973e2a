#include "proxy/admin/guess_brake.h"

#include <algorithm>

#include "policy/rules/network.h"

namespace mpp {

// One host can use any address of loopback, and any of its IPv6 /64.
std::string GuessBrake::key_of(const net::Address& source) const {
  std::string key = source.is_loopback() ? "loopback" : source.ip();
  if (const auto bytes = parse_ip(key); bytes && key.find('.') == std::string::npos)
    key.assign(bytes->begin(), bytes->begin() + 8);
  return paid_off_.size() < kMostSources || paid_off_.contains(key) || source.is_loopback() ? key : "others";
}

std::optional<Duration> GuessBrake::take_turn(const net::Address& source, Time now) {
  if (now >= next_cleaning_) {
    std::erase_if(paid_off_, [&](const auto& entry) { return entry.second <= now; });
    next_cleaning_ = now + kLongestWait;
  }
  Time& paid_off = paid_off_[key_of(source)];
  paid_off = std::max(paid_off, now);
  const Duration wait = std::max<Duration>(paid_off - now - (kFreeGuesses - 1) * kInterval, {});
  if (wait > kLongestWait) return std::nullopt;
  paid_off += kInterval;
  return wait;
}

void GuessBrake::forgive(const net::Address& source) {
  if (const auto entry = paid_off_.find(key_of(source)); entry != paid_off_.end()) entry->second -= kInterval;
}

}  // namespace mpp
