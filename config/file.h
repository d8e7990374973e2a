#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "config/problem.h"

namespace mpp::config {

inline constexpr std::size_t kMaxFileBytes = 16 << 20;

// The bytes of a file or pipe. Blocks.
[[nodiscard]] Loaded<std::string> read_file(const std::string& path, std::size_t max_bytes = kMaxFileBytes);

// Reads the file and gives it to `parse(bytes, path)`.
template <typename Parse>
[[nodiscard]] auto load_with(const Parse& parse, const std::string& path) -> decltype(parse("", path)) {
  Loaded<std::string> bytes = read_file(path);
  if (!bytes) return {.problems = std::move(bytes.problems)};
  return parse(*bytes, path);
}

// UTF-8 with plain newlines, from a file with a byte order mark (UTF-16 too) or other line ends.
[[nodiscard]] std::string plain_text(std::string_view bytes);

// Locates a byte of `text`.
[[nodiscard]] Problem problem_at(const std::string& file, std::string_view text, std::size_t offset,
                                 std::string message);

}  // namespace mpp::config
