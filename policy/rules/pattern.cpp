#include "policy/rules/pattern.h"

#include <re2/re2.h>

#include <algorithm>

#include "policy/text/words.h"

namespace mpp {
namespace {

// RE2's dot skips bytes that are no UTF-8, and one of them in a name must not slip past a rule.
std::string with_valid_utf8(std::string_view text) {
  std::string valid;
  while (!text.empty()) {
    const std::size_t size = words::character_size(text);
    valid += size == 0 ? "\xef\xbf\xbd" : text.substr(0, size);
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
  return valid;
}

}  // namespace

bool glob_matches(std::string_view glob, std::string_view text) {
  // Only the last star ever needs another try.
  std::size_t after_star = std::string_view::npos;
  std::size_t star_end = 0;
  std::size_t g = 0;
  const auto next_character = [&](std::size_t at) {
    return at + std::max<std::size_t>(words::character_size(text.substr(at)), 1);
  };
  for (std::size_t t = 0; t < text.size();) {
    const std::size_t literal = g + 1 < glob.size() && glob[g] == '\\' ? g + 1 : g;
    if (g < glob.size() && glob[g] == '*') {
      after_star = ++g;
      star_end = t;
      if (g == glob.size()) return true;
    } else if (g < glob.size() && glob[g] == '?') {
      ++g;
      t = next_character(t);
    } else if (literal < glob.size() && glob[literal] == text[t]) {
      g = literal + 1;
      ++t;
    } else if (after_star != std::string_view::npos) {
      g = after_star;
      t = star_end = next_character(star_end);
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', g) == std::string_view::npos;
}

std::variant<std::shared_ptr<const re2::RE2>, std::string> compile_regex(std::string_view text,
                                                                         bool dot_matches_newline) {
  RE2::Options options(RE2::Quiet);
  options.set_dot_nl(dot_matches_newline);
  auto regex = std::make_shared<const RE2>(re2::StringPiece(text.data(), text.size()), options);
  if (regex->ok()) return regex;
  return words::quote(text) + " is not a valid regular expression: " + regex->error();
}

Pattern Pattern::glob(std::string text) {
  Pattern pattern;
  const std::size_t special = text.find_first_of("*?\\");
  pattern.prefix_ = text.substr(0, special);
  pattern.exact_ = special == std::string::npos;
  pattern.text_ = std::move(text);
  return pattern;
}

Pattern Pattern::literal(std::string text) {
  Pattern pattern = glob(std::move(text));
  pattern.exact_ = true;
  return pattern;
}

std::variant<Pattern, std::string> Pattern::regex(std::string text) {
  auto compiled = compile_regex(text, true);
  if (auto* error = std::get_if<std::string>(&compiled)) return std::move(*error);
  Pattern pattern;
  pattern.regex_ = std::move(std::get<0>(compiled));
  pattern.text_ = std::move(text);
  return pattern;
}

bool Pattern::matches(std::string_view text) const {
  if (exact_) return text == text_;
  if (!regex_) return text.starts_with(prefix_) && glob_matches(text_, text);
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; })) {
    return RE2::FullMatch(re2::StringPiece(text.data(), text.size()), *regex_);
  }
  return RE2::FullMatch(with_valid_utf8(text), *regex_);
}

bool Pattern::matches_everything() const {
  return regex_ ? text_ == ".*" : !exact_ && text_.find_first_not_of('*') == std::string::npos;
}

bool Pattern::covers(const Pattern& other) const {
  if (matches_everything()) return true;
  if (other.exact_) return matches(other.text_);
  if (exact_ || is_regex() != other.is_regex()) return false;
  if (text_ == other.text_) return true;
  // A glob with only stars can take the other's wildcards as text, and only its own stars match them.
  return !regex_ && text_.find_first_of("?\\") == std::string::npos &&
         other.text_.find('\\') == std::string::npos && glob_matches(text_, other.text_);
}

}  // namespace mpp
