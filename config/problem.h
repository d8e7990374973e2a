#pragma once

#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace mpp::config {

// Something wrong in a file. Lines and columns count from 1; line 0 means the file as a whole.
struct Problem {
  std::string file;
  int line = 0;
  int column = 0;
  std::string message;
};

// As "file:line:column: message", on one line, with control characters escaped.
[[nodiscard]] std::string to_text(const Problem& problem);
// One a line, with no newline after the last.
[[nodiscard]] std::string to_text(std::span<const Problem> problems);

// As "file:line:column: warning: message".
[[nodiscard]] std::string warning_text(Problem warning);

// Either a value or at least one problem.
template <typename T>
struct Loaded {
  std::optional<T> value;
  std::vector<Problem> problems;
  std::vector<Problem> warnings =
      {};  // of text that loads, and means less than it seems to; in the file's order

  explicit operator bool() const { return value.has_value(); }
  T& operator*() { return *value; }
  const T& operator*() const { return *value; }
  T* operator->() { return &*value; }
  const T* operator->() const { return &*value; }
  [[nodiscard]] std::string error() const { return to_text(problems); }
};

// The value, or std::runtime_error with all the problems. For start-up, where a bad file ends the command.
template <typename T>
[[nodiscard]] T or_throw(Loaded<T> loaded) {
  if (!loaded) throw std::runtime_error(loaded.error());
  return std::move(*loaded);
}

}  // namespace mpp::config
