#include "config/times.h"

#include <re2/re2.h>

#include <array>
#include <optional>

#include "policy/text/words.h"

namespace mpp::config {
namespace {

constexpr std::size_t kDay = Schedule::kMinutesInDay;
using Days = std::bitset<7>;

std::optional<std::size_t> day_number(std::string_view text) {
  constexpr std::array<std::string_view, 7> kNames = {"monday", "tuesday",  "wednesday", "thursday",
                                                      "friday", "saturday", "sunday"};
  const std::string word = words::lower(words::trim(text));
  for (std::size_t day = 0; day < kNames.size(); ++day) {
    if (word.size() >= 3 && kNames[day].starts_with(word)) return day;
  }
  return std::nullopt;
}

// "Mon-Wed,Fri". A range may pass the week's end, as "Fri-Mon" does.
std::optional<Days> parse_days(std::string_view text) {
  Days days;
  for (const std::string_view range : words::split(text, ',')) {
    const auto ends = words::split(range, '-');
    const auto first = day_number(ends.front());
    const auto last = day_number(ends.back());
    if (ends.size() > 2 || !first || !last) return std::nullopt;
    for (std::size_t day = *first; day != *last; day = (day + 1) % days.size()) days.set(day);
    days.set(*last);
  }
  return days;
}

}  // namespace

std::variant<absl::TimeZone, std::string> load_time_zone(std::string_view name) {
  // The library would also open a path, and "localtime", which differs from one proxy to the next.
  static const RE2 kName("[A-Z][A-Za-z0-9_+-]*(/[A-Za-z0-9_+-]+)*");
  const std::string text(name);
  absl::TimeZone zone;
  if (RE2::FullMatch(text, kName) && absl::LoadTimeZone(text, &zone)) return zone;
  if (!absl::LoadTimeZone("Europe/Berlin", &zone)) {
    return words::quote(name) +
           " cannot be looked up, because this machine has no time zones in /usr/share/zoneinfo; install "
           "tzdata, or write UTC";
  }
  return words::quote(name) +
         " is not a time zone in this machine's tzdata; write one such as Europe/Berlin or UTC";
}

std::variant<Schedule::Week, std::string> parse_window(std::string_view text) {
  static const RE2 kHours(R"((\d\d?):([0-5]\d) *- *(\d\d?):([0-5]\d))");
  const std::string_view named_days = text.substr(0, text.find_first_of("0123456789"));
  const std::string hours(words::trim(text.substr(named_days.size())));
  const auto days = named_days.empty() ? Days().set() : parse_days(named_days);
  std::array<std::size_t, 4> clock = {0, 0, 24, 0};
  if (!days ||
      (!hours.empty() && !RE2::FullMatch(hours, kHours, clock.data(), &clock[1], &clock[2], &clock[3]))) {
    return words::quote(text) +
           " is not a window such as 'Mon-Fri 08:00-18:00', 'Sat,Sun' or '22:00-06:00'; its zone is the "
           "policy's 'timezone'";
  }
  const std::size_t start = clock[0] * 60 + clock[1];
  const std::size_t end = clock[2] * 60 + clock[3];
  if (start >= kDay || end > kDay)
    return words::quote(text) + " is not a window: a day's hours are 00:00 to 24:00";
  if (start == end) return words::quote(text) + " ends when it starts; leave the hours out for whole days";

  Schedule::Week week;
  for (std::size_t day = 0; day < days->size(); ++day) {
    for (std::size_t minute = start; days->test(day) && minute < (end > start ? end : end + kDay); ++minute) {
      week.set((day * kDay + minute) % week.size());
    }
  }
  return week;
}

std::variant<Time, std::string> parse_moment(std::string_view text, const absl::TimeZone& zone,
                                             DayEdge edge) {
  std::string written(text);
  if (written.size() > 10 && written[10] == ' ') written[10] = 'T';
  // The library also takes "2027-1-4", and a 60th second, so the text must be what it would write.
  const auto read = [&](auto& civil) {
    return absl::ParseCivilTime(written, &civil) && absl::FormatCivilTime(civil) == written &&
           written.find('-') == 4;
  };
  absl::CivilDay day;
  absl::CivilMinute minute;
  absl::CivilSecond moment;
  if (read(day)) {
    moment = day + (edge == DayEdge::kEnd ? 1 : 0);
  } else if (read(minute)) {
    moment = minute;
  } else if (!read(moment)) {
    return words::quote(text) +
           " is not a date such as 2027-01-31, or a time such as 2027-01-04T06:00; its "
           "zone is the policy's 'timezone'";
  }
  return absl::ToChronoTime(absl::FromCivil(moment, zone));
}

}  // namespace mpp::config
