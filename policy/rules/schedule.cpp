#include "policy/rules/schedule.h"

#include <algorithm>

namespace mpp {
namespace {

std::size_t minute_of_week(absl::CivilSecond clock) {
  const auto day = static_cast<std::size_t>(absl::GetWeekday(clock));  // Monday is 0
  return day * Schedule::kMinutesInDay + static_cast<std::size_t>(clock.hour() * 60 + clock.minute());
}

}  // namespace

void Schedule::keep_to(const Week& week, absl::TimeZone zone) {
  week_ = std::make_shared<const Week>(week);
  zone_ = zone;
}

bool Schedule::includes(Time time) const {
  if ((from_ && time < *from_) || (until_ && time >= *until_)) return false;
  return !week_ || week_->test(minute_of_week(absl::ToCivilSecond(absl::FromChrono(time), zone_)));
}

Time Schedule::next_edge(Time time) const {
  const Time end = until_.value_or(Time::max());
  if (time >= end) return Time::max();
  if (from_ && time < *from_) return *from_;
  if (!week_ || week_->all() || week_->none()) return end;

  const absl::Time now = absl::FromChrono(std::chrono::floor<std::chrono::seconds>(time));
  const absl::CivilSecond clock = absl::ToCivilSecond(now, zone_);
  const std::size_t minute = minute_of_week(clock);
  std::size_t ahead = 1;
  while (week_->test((minute + ahead) % week_->size()) == week_->test(minute)) ++ahead;
  absl::Time edge = now + absl::Minutes(ahead) - absl::Seconds(clock.second());
  // Where the clocks are put forward or back before then, that is the next time to look.
  if (absl::TimeZone::CivilTransition change; zone_.NextTransition(now, &change)) {
    edge = std::min(edge, zone_.At(change.to).trans);
  }
  return std::min(absl::ToChronoTime(edge), end);
}

}  // namespace mpp
