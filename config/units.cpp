#include "config/units.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>

#include "policy/text/words.h"

namespace mpp::config {
namespace {

struct Unit {
  std::string_view spellings;
  double size;
};

constexpr Unit kTimeUnits[] = {{"ms", 1},
                               {"s sec secs second seconds", 1e3},
                               {"m min mins minute minutes", 60e3},
                               {"h hr hrs hour hours", 3600e3},
                               {"d day days", 86400e3},
                               {"w week weeks", 604800e3}};
constexpr Unit kSizeUnits[] = {
    {" b", 1}, {"k kb kib", 1 << 10}, {"m mb mib", 1 << 20}, {"g gb gib", 1 << 30}};

// Takes a number and its unit off the front.
std::optional<double> take_quantity(std::string_view& text, std::span<const Unit> units) {
  constexpr std::string_view kDigits = "0123456789.";
  const std::string_view digits = text.substr(0, text.find_first_not_of(kDigits));
  text.remove_prefix(digits.size());
  const std::string_view suffix = text.substr(0, text.find_first_of(kDigits));
  text.remove_prefix(suffix.size());
  const auto number = words::number(digits);
  for (const Unit& unit : units) {
    const auto spellings = words::split(unit.spellings, ' ');
    if (number && std::ranges::count(spellings, words::trim(suffix)) > 0) return *number * unit.size;
  }
  return std::nullopt;
}

}  // namespace

std::variant<std::chrono::milliseconds, std::string> parse_duration(std::string_view text) {
  constexpr double kTenYears = 3650 * 86400e3;
  double total = 0;
  std::string_view rest = words::trim(text);
  if (rest == "0") return std::chrono::milliseconds(0);
  do {
    const auto part = take_quantity(rest, kTimeUnits);
    if (!part) return words::quote(text) + " is not a duration such as 500ms, 30s, 5m, 24h or 7d";
    total += *part;
  } while (!rest.empty());
  if (total > kTenYears) return words::quote(text) + " is more than ten years";
  return std::chrono::milliseconds(std::llround(total));
}

std::variant<std::size_t, std::string> parse_size(std::string_view text) {
  const std::string folded = words::lower(words::trim(text));
  std::string_view rest = folded;
  const auto bytes = take_quantity(rest, kSizeUnits);
  if (!bytes || !rest.empty())
    return words::quote(text) + " is not a size such as 4096, 64KiB, 16MiB or 1GiB";
  if (*bytes > 0x1p40) return words::quote(text) + " is more than 1024GiB";
  return static_cast<std::size_t>(*bytes);
}

}  // namespace mpp::config
