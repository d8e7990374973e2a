#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

namespace re2 {
class RE2;
}

namespace mpp {

// `*` stands for any text, slashes and newlines included, `?` for one character, and a backslash
// makes the next character stand for itself.
[[nodiscard]] bool glob_matches(std::string_view glob, std::string_view text);

template <typename Globs>
[[nodiscard]] bool some_glob_matches(const Globs& globs, std::string_view text) {
  return std::any_of(globs.begin(), globs.end(),
                     [&](std::string_view glob) { return glob_matches(glob, text); });
}

// A compiled RE2, or what is wrong with it.
[[nodiscard]] std::variant<std::shared_ptr<const re2::RE2>, std::string> compile_regex(
    std::string_view text, bool dot_matches_newline);

// A glob or a regular expression, which must match the whole of a text.
class Pattern {
 public:
  [[nodiscard]] static Pattern glob(std::string text);
  [[nodiscard]] static Pattern literal(std::string text);
  // The pattern, or what is wrong with the text.
  [[nodiscard]] static std::variant<Pattern, std::string> regex(std::string text);

  [[nodiscard]] bool matches(std::string_view text) const;
  // Whether this surely matches all that `other` does. False where that cannot be told cheaply.
  [[nodiscard]] bool covers(const Pattern& other) const;
  [[nodiscard]] bool matches_everything() const;
  // Whether it matches only its own text. Among roles, "*" is such a name.
  [[nodiscard]] bool is_one_name() const { return exact_; }
  [[nodiscard]] bool is_regex() const { return regex_ != nullptr; }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::string prefix_;  // every match starts with it
  bool exact_ = false;  // `text_` is the only match
  std::shared_ptr<const re2::RE2> regex_;
};

}  // namespace mpp
