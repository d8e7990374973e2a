#pragma once

// Time zones, weekly windows and dates. Each function gives the value, or what is wrong with the text.

#include <string>
#include <string_view>
#include <variant>

#include "policy/rules/schedule.h"

namespace mpp::config {

// A name from the system's time zone database, such as "Europe/Berlin".
[[nodiscard]] std::variant<absl::TimeZone, std::string> load_time_zone(std::string_view name);

// "Mon-Fri 08:00-18:00", "Sat,Sun" or "22:00-06:00".
[[nodiscard]] std::variant<Schedule::Week, std::string> parse_window(std::string_view text);

enum class DayEdge { kStart, kEnd };
// "2027-01-04T06:00", with optional seconds, or a date, which gives that edge of the day.
[[nodiscard]] std::variant<Time, std::string> parse_moment(std::string_view text, const absl::TimeZone& zone,
                                                           DayEdge edge);

}  // namespace mpp::config
