#include "config/file.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <locale>
#include <memory>
#include <system_error>

namespace mpp::config {
namespace {

// Gives the bytes back as they are if they are damaged, and the reader then finds NULs in them.
// Not by iconv, which would load a module that the static program cannot use.
std::string utf16_to_utf8(std::string bytes) {
  if (bytes.size() % 2 != 0) return bytes;
  const std::size_t high = bytes.starts_with('\xfe') ? 0 : 1;
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(bytes[at]); };
  std::u16string units;
  for (std::size_t at = 2; at < bytes.size(); at += 2)
    units += static_cast<char16_t>(byte(at + high) << 8 | byte(at + 1 - high));
  const auto& converter =
      std::use_facet<std::codecvt<char16_t, char8_t, std::mbstate_t>>(std::locale::classic());
  std::u8string text(3 * units.size(), u8'\0');
  std::mbstate_t state{};
  const char16_t* const end = units.data() + units.size();
  const char16_t* read = nullptr;
  char8_t* written = nullptr;
  converter.out(state, units.data(), end, read, text.data(), text.data() + text.size(), written);
  return read == end ? std::string(text.data(), written) : bytes;
}

}  // namespace

Loaded<std::string> read_file(const std::string& path, std::size_t max_bytes) {
  const auto failure = [&](const std::string& cause) {
    return Loaded<std::string>{.problems = {{.file = path, .message = "cannot read it: " + cause}}};
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return failure(std::generic_category().message(errno));
  std::string bytes;
  char block[16384];
  while (const std::size_t size = std::fread(block, 1, sizeof block, file.get())) {
    bytes.append(block, size);
    if (bytes.size() > max_bytes)
      return failure("it is larger than " + std::to_string(max_bytes >> 20) + " MiB");
  }
  if (std::ferror(file.get())) return failure(std::generic_category().message(errno));
  return {.value = std::move(bytes)};
}

std::string plain_text(std::string_view bytes) {
  std::string decoded;
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    bytes = decoded = utf16_to_utf8(std::string(bytes));
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  return absl::StrReplaceAll({bytes.data(), bytes.size()}, {{"\r\n", "\n"}, {"\r", "\n"}});
}

Problem problem_at(const std::string& file, std::string_view text, std::size_t offset, std::string message) {
  const std::string_view before = text.substr(0, offset);
  return {.file = file,
          .line = 1 + static_cast<int>(std::ranges::count(before, '\n')),
          .column = 1 + static_cast<int>(before.size() - (before.rfind('\n') + 1)),
          .message = std::move(message)};
}

}  // namespace mpp::config
