#include "policy/protocol/call_rate.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <cmath>

#include "policy/mesos/rate_limits.pb.h"

namespace mpp {

bool MasterRateLimits::set(const std::string& flag) {
  if (flag == flag_) return true;
  mesos::RateLimits limits;
  if (!google::protobuf::TextFormat::ParseFromString(flag, &limits)) return false;
  flag_ = flag;
  by_principal_.clear();
  for (const mesos::RateLimits::Limit& limit : limits.limits())
    by_principal_[limit.principal()] = {
        limit.qps(), limit.has_capacity() ? std::optional(limit.capacity()) : std::nullopt};
  others_ = {limits.aggregate_default_qps()};
  if (limits.has_aggregate_default_capacity()) others_.capacity = limits.aggregate_default_capacity();
  return true;
}

MasterRateLimits::Turn MasterRateLimits::take_turn(const mesos::FrameworkInfo& driver, Time now) {
  const auto own = driver.has_principal() ? by_principal_.find(driver.principal()) : by_principal_.end();
  Limiter& limiter = own == by_principal_.end() ? others_ : own->second;
  if (!(limiter.rate > 0)) return {};
  const Time time = std::max(limiter.next, now);
  const double waiting = std::max(0.0, std::ceil(to_seconds(time - now) * limiter.rate - 1e-6) - 1);
  if (limiter.capacity && waiting >= static_cast<double>(*limiter.capacity))
    return {.exceeded = limiter.capacity};
  limiter.next = time + from_seconds(1 / limiter.rate);
  return {time, limiter.rate};
}

Time CallRate::take(Time arrived, const MasterRateLimits::Turn& turn, Time now) {
  // A framework that has been quiet may send this much of its rate at once. It also makes up for a late
  // timer.
  constexpr Duration kBurst = std::chrono::milliseconds(100);
  const Entry* limiter = framework_.terms->call_limiter;
  const Time own = limiter ? last_ + from_seconds(1 / *limiter->calls_per_second) : Time();
  const Time due = std::max(own, turn.time);
  const bool by_master = turn.time > own;
  if (due > arrived) delay_ = {now, due - arrived, by_master ? turn.rate : 0};
  if (due > now) return due;
  last_ = std::max(due, now - kBurst);
  if (due > arrived) {
    framework_.report(
        Finding::Kind::kCallDelayed, nullptr,
        {.reason = by_master ? "rate_limits" : "calls_per_second", .entry = by_master ? nullptr : limiter});
  }
  return due;
}

}  // namespace mpp
