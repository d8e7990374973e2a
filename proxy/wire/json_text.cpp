#include "proxy/wire/json_text.h"

#include <openssl/evp.h>
#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <limits>

#include "policy/text/words.h"

namespace mpp::wire {
namespace {

constexpr auto kNeedsNoEscape = [] {
  std::array<bool, 256> table{};
  for (std::size_t c = 0x20; c < 0x7f; ++c) table[c] = c != '"' && c != '\\';
  return table;
}();

void put_code_unit(unsigned unit, Scratch& out) {
  out.put("\\u");
  for (int shift = 12; shift >= 0; shift -= 4) out.put("0123456789abcdef"[unit >> shift & 0xf]);
}

// Escapes the character at the front of `text`, and returns its length.
std::size_t put_escaped(std::string_view text, Scratch& out, StrayBytes stray) {
  if (const std::size_t index = std::string_view("\"\\\n\r\t").find(text.front());
      index != std::string_view::npos) {
    out.put('\\');
    out.put("\"\\nrt"[index]);
    return 1;
  }
  rapidjson::MemoryStream in(text.data(), text.size());
  unsigned code = 0;
  if (!rapidjson::UTF8<>::Decode(in, &code)) {
    stray == StrayBytes::kKept ? out.put(text.front()) : put_code_unit(0xfffd, out);
    return 1;
  }
  if (code > 0xffff) {
    put_code_unit(0xd800 + ((code - 0x10000) >> 10), out);
    code = 0xdc00 + (code & 0x3ff);
  }
  put_code_unit(code, out);
  return in.Tell();
}

bool skip_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text.front()) == std::string_view::npos) return false;
  text.remove_prefix(1);
  return true;
}

bool skip_digits(std::string_view& text) {
  const std::size_t size = text.size();
  while (!text.empty() && text.front() >= '0' && text.front() <= '9') text.remove_prefix(1);
  return text.size() < size;
}

}  // namespace

void put_json_string(std::string_view text, Scratch& out, StrayBytes stray) {
  out.put('"');
  while (!text.empty()) {
    std::size_t plain = 0;
    char* const at = out.room(text.size());
    for (; plain < text.size() && kNeedsNoEscape[static_cast<unsigned char>(text[plain])]; ++plain) {
      at[plain] = text[plain];
    }
    out.commit(at + plain);
    text.remove_prefix(plain);
    if (!text.empty()) text.remove_prefix(put_escaped(text, out, stray));
  }
  out.put('"');
}

void put_base64(std::string_view bytes, Scratch& out) {
  out.put('"');
  char* const at = out.room(bytes.size() / 3 * 4 + 5);
  out.commit(at + EVP_EncodeBlock(reinterpret_cast<unsigned char*>(at),
                                  reinterpret_cast<const unsigned char*>(bytes.data()),
                                  static_cast<int>(bytes.size())));
  out.put('"');
}

void put_double(double value, Scratch& out) {
  if (std::isnan(value)) return out.put("NaN");
  if (std::isinf(value)) return out.put(value > 0 ? "Infinity" : "-Infinity");
  constexpr std::size_t kLongest = 32;
  char* const at = out.room(kLongest);
  const bool whole = !std::signbit(value) && value < 1e15 && value == std::trunc(value);
  const char* const end = whole ? std::to_chars(at, at + kLongest, static_cast<std::int64_t>(value)).ptr
                                : std::to_chars(at, at + kLongest, value).ptr;
  out.commit(end);
  if (whole || std::string_view(at, end).find_first_of(".e") == std::string_view::npos) out.put(".0");
}

bool is_json_literal(std::string_view text) {
  if (text == "true" || text == "false" || text == "null" || text == "NaN") return true;
  skip_one_of(text, "-");
  if (text == "Infinity") return true;
  if (!skip_one_of(text, "0") && !skip_digits(text)) return false;
  if (skip_one_of(text, ".") && !skip_digits(text)) return false;
  if (skip_one_of(text, "eE")) {
    skip_one_of(text, "+-");
    if (!skip_digits(text)) return false;
  }
  return text.empty();
}

bool parse_base64(std::string_view text, Scratch& out) {
  static constexpr auto kValues = [] {
    constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<int, 256> table{};
    table.fill(-1);
    int value = 0;
    for (const char c : kAlphabet) table[static_cast<unsigned char>(c)] = value++;
    return table;
  }();
  char* at = out.room(text.size());
  unsigned bits = 0;
  int count = 0;
  for (const char c : text.substr(0, text.find('='))) {
    const int value = kValues[static_cast<unsigned char>(c)];
    if (value < 0) {
      if (std::isspace(static_cast<unsigned char>(c))) continue;
      return false;
    }
    bits = (bits & 0xff) << 6 | static_cast<unsigned>(value);
    if ((count += 6) >= 8) *at++ = static_cast<char>(bits >> (count -= 8));
  }
  out.commit(at);
  return true;
}

std::optional<double> parse_double(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  // from_chars also takes "inf" and "nan(1)".
  if (!std::isfinite(value) && !is_json_literal(text)) return std::nullopt;
  return value;
}

std::optional<std::uint64_t> parse_integer(std::string_view text) {
  if (const auto value = words::integer<std::uint64_t>(text)) return value;
  if (const auto value = words::integer<std::int64_t>(text)) return static_cast<std::uint64_t>(*value);
  const auto value = parse_double(text);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  if (*value >= 0x1p64) return std::numeric_limits<std::uint64_t>::max();
  if (*value >= 0) return static_cast<std::uint64_t>(*value);
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(std::max(*value, -0x1p63)));
}

std::string excerpt(std::string_view text, std::size_t longest) {
  Scratch out;
  put_json_string(text.substr(0, longest), out);
  if (text.size() > longest) out.put("...");
  return std::string(out.view());
}

}  // namespace mpp::wire
