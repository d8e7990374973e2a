#include "proxy/http/message.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "policy/text/words.h"

namespace mpp::http {
namespace {

constexpr char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

constexpr bool is_unreserved(char c) {
  return (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '.' ||
         c == '_' || c == '~';
}

constexpr auto kInFieldName = [] {
  std::array<bool, 256> table{};
  for (char c = '!'; c <= '~'; ++c) {
    table[static_cast<unsigned char>(c)] =
        is_unreserved(c) || std::string_view("!#$%&'*+^`|").find(c) != std::string_view::npos;
  }
  return table;
}();

bool is_field_name(std::string_view name) {
  return !name.empty() &&
         std::all_of(name.begin(), name.end(), [](unsigned char c) { return kInFieldName[c]; });
}

constexpr auto kInFieldValue = [] {
  std::array<char, 256> table{};
  for (std::size_t c = 0; c < table.size(); ++c) {
    table[c] = (c < ' ' && c != '\t') || c == 0x7f ? ' ' : static_cast<char>(c);
  }
  return table;
}();

// It ignores case, and differs among the names that a call usually has or is asked for.
std::size_t hash_of_name(std::string_view name) {
  return name.empty() ? 0 : name.size() + (name.back() & 0x1f);
}

bool belongs_to_codec(std::string_view name) {
  static constexpr std::array<std::string_view, 8> kNames = {
      "content-length",   "transfer-encoding", "connection", "keep-alive",
      "proxy-connection", "upgrade",           "te",         "expect"};
  return std::any_of(kNames.begin(), kNames.end(),
                     [&](auto own) { return own.size() == name.size() && equal_ignoring_case(name, own); });
}

// Takes the first line off `lines`, and gives it without its end.
std::string_view take_field_line(std::string_view& lines) {
  const std::string_view line = lines.substr(0, lines.find('\r'));
  lines.remove_prefix(line.size() + 2);
  return line;
}

bool line_has_name(std::string_view line, std::string_view name) {
  return line.size() >= name.size() + 2 && line[name.size()] == ':' &&
         equal_ignoring_case(line.substr(0, name.size()), name);
}

}  // namespace

Headers::Headers(std::initializer_list<Field> fields) {
  for (const auto& [name, value] : fields) add(name, value);
}

void Headers::add(std::string_view name, std::string_view value) {
  if (!is_field_name(name) || belongs_to_codec(name)) return;
  if (lines_.empty()) last_ = {};  // it may have been moved from
  // Built apart when it must grow, as the name or the value may be a view of these very lines.
  const std::size_t needed = lines_.size() + name.size() + value.size() + 4;
  std::string previous;
  if (needed > lines_.capacity()) {
    constexpr std::size_t kUsualBytes = 256;
    previous.reserve(std::max(kUsualBytes, 2 * needed));
    previous.append(lines_).swap(lines_);
  }
  last_[hash_of_name(name) % last_.size()] = static_cast<std::uint32_t>(lines_.size() + 1);
  lines_.resize(needed);
  char* at = std::copy(name.begin(), name.end(), &lines_[needed - name.size() - value.size() - 4]);
  at = std::copy_n(": ", 2, at);
  at = std::transform(value.begin(), value.end(), at, [](unsigned char c) { return kInFieldValue[c]; });
  std::copy_n("\r\n", 2, at);
}

void Headers::set(std::string_view name, std::string_view value) {
  Headers changed = *this;
  changed.remove(name);
  changed.add(name, value);
  *this = std::move(changed);
}

void Headers::remove(std::string_view name) {
  if (!has(name)) return;
  Headers kept;
  for (const auto& [other, value] : fields()) {
    if (!equal_ignoring_case(other, name)) kept.add(other, value);
  }
  *this = std::move(kept);
}

std::optional<std::string_view> Headers::find(std::string_view name) const {
  std::optional<std::string_view> value;
  const std::size_t last = last_[hash_of_name(name) % last_.size()];
  if (last == 0 || lines_.empty()) return value;
  if (std::string_view rest = std::string_view(lines_).substr(last - 1); line_has_name(rest, name))
    return take_field_line(rest).substr(name.size() + 2);
  for (std::string_view rest = lines_; !rest.empty();) {
    const std::string_view line = take_field_line(rest);
    if (line_has_name(line, name)) value = line.substr(name.size() + 2);
  }
  return value;
}

std::vector<Headers::Field> Headers::fields() const {
  std::vector<Field> all;
  for (std::string_view rest = lines_; !rest.empty();) {
    const std::string_view line = take_field_line(rest);
    const std::size_t colon = line.find(':');
    all.emplace_back(line.substr(0, colon), line.substr(colon + 2));
  }
  return all;
}

Response text_response(int status, std::string text) {
  return {status,
          {{"Content-Type", "text/plain; charset=utf-8"}, {"X-Content-Type-Options", "nosniff"}},
          std::move(text)};
}

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return a == b || std::equal(a.begin(), a.end(), b.begin(), b.end(),
                              [](char x, char y) { return x == y || ascii_lower(x) == ascii_lower(y); });
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* digits = text.data() + i + 1;
    const bool escaped = text[i] == '%' && i + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += escaped ? static_cast<char>(byte) : text[i];
    if (escaped) i += 2;
  }
  return decoded;
}

std::string percent_encode(std::string_view text, std::string_view keep) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  encoded.reserve(text.size());
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (is_unreserved(c) || keep.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      encoded += {'%', kDigits[byte / 16], kDigits[byte % 16]};
    }
  }
  return encoded;
}

std::optional<std::string> query_parameter(std::string_view query, std::string_view name) {
  const auto decode = [](std::string_view part) {
    std::string spaced(part);
    std::replace(spaced.begin(), spaced.end(), '+', ' ');
    return percent_decode(spaced);
  };
  std::optional<std::string> value;
  for (const std::string_view pair : words::split(query, '&')) {
    const std::string_view key = pair.substr(0, pair.find('='));
    if (decode(key) == name) value = decode(pair.substr(std::min(pair.size(), key.size() + 1)));
  }
  return value;
}

}  // namespace mpp::http
