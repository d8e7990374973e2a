#include "policy/text/words.h"

#include <absl/strings/ascii.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace mpp::words {

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string lower(std::string_view text) { return absl::AsciiStrToLower(std::string(text)); }

std::size_t character_size(std::string_view text) {
  rapidjson::MemoryStream bytes(text.data(), text.size());
  unsigned code = 0;
  return !text.empty() && rapidjson::UTF8<>::Decode(bytes, &code) ? bytes.Tell() : 0;
}

std::string printable(std::string_view text) {
  constexpr std::string_view kHex = "0123456789abcdef";
  std::string result;
  while (!text.empty()) {
    const auto first = static_cast<unsigned char>(text[0]);
    std::size_t size = character_size(text);
    const bool c1_control = size == 2 && first == 0xc2 && static_cast<unsigned char>(text[1]) < 0xa0;
    if (size == 0 || first < 0x20 || first == 0x7f || c1_control) {
      result += {'\\', 'x', kHex[first >> 4], kHex[first & 15]};
      size = 1;
    } else {
      result += text.substr(0, size);
    }
    text.remove_prefix(size);
  }
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  return '\'' + printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "...'" : "'");
}

std::optional<double> number(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const bool hex = text.starts_with("0x") || text.starts_with("0X");
  if (hex) text.remove_prefix(2);
  if (text.empty() || text.front() == '-' || (hex && text.find_first_of(".pP") != std::string_view::npos)) {
    return std::nullopt;
  }
  double value = 0;
  const char* end = text.data() + text.size();
  const auto read =
      std::from_chars(text.data(), end, value, hex ? std::chars_format::hex : std::chars_format::general);
  if (read.ec != std::errc() || read.ptr != end || !std::isfinite(value)) return std::nullopt;
  return negative ? -value : value;
}

}  // namespace mpp::words
