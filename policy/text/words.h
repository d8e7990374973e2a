#pragma once

// Small tools for reading what people write, and for writing messages to them.

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mpp::words {

inline constexpr std::string_view kSpace = " \t\r\n";

[[nodiscard]] std::string_view trim(std::string_view text);
// Empty parts count.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);
[[nodiscard]] std::string lower(std::string_view text);

// The size of the UTF-8 character that starts the text, or zero if none does.
[[nodiscard]] std::size_t character_size(std::string_view text);
[[nodiscard]] inline bool is_utf8(std::string_view text) {
  while (const std::size_t size = character_size(text)) text.remove_prefix(size);
  return text.empty();
}
// With control characters and bytes that are no UTF-8 as \xNN, so that it is one harmless line.
[[nodiscard]] std::string printable(std::string_view text);
// Printable, cut to a readable length, and in single quotes.
[[nodiscard]] std::string quote(std::string_view text);

// The text of each item. Here and below, items that are no strings need a `text_of`.
template <typename TextOf = std::identity>
[[nodiscard]] std::vector<std::string> texts(const auto& items, TextOf text_of = {}) {
  std::vector<std::string> all;
  for (const auto& item : items) all.emplace_back(std::invoke(text_of, item));
  return all;
}
template <typename TextOf = std::identity>
[[nodiscard]] std::string join(const auto& items, std::string_view separator = ", ", TextOf text_of = {}) {
  std::string text;
  std::string_view before;
  for (const auto& item : items)
    text.append(std::exchange(before, separator)).append(std::invoke(text_of, item));
  return text;
}
// Printable, as in "a, b and 7 more".
template <typename TextOf = std::identity>
[[nodiscard]] std::string some_of(const auto& items, std::size_t most = 8, TextOf text_of = {}) {
  std::vector<std::string> names = texts(items, text_of);
  const std::size_t more = names.size() - std::min(names.size(), most);
  names.resize(names.size() - more);
  return printable(join(names)) + (more == 0 ? "" : " and " + std::to_string(more) + " more");
}
// "1 agent", "2 agents".
[[nodiscard]] std::string count(std::integral auto number, std::string_view noun) {
  return std::to_string(number) + ' ' + std::string(noun) + (number == 1 ? "" : "s");
}

// A finite number in the spellings that Mesos reads in an attribute: 010, -1.5, 1e3, 0x10.
[[nodiscard]] std::optional<double> number(std::string_view text);

// Nothing unless all of the text is a decimal number that fits.
template <std::integral Number>
[[nodiscard]] std::optional<Number> integer(std::string_view text) {
  Number value = 0;
  const auto read = std::from_chars(text.data(), text.data() + text.size(), value);
  return read.ec == std::errc() && read.ptr == text.data() + text.size() ? std::optional(value)
                                                                         : std::nullopt;
}

}  // namespace mpp::words
