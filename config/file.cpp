#include "config/file.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace mpp::config {
namespace {

// Gives the bytes back as they are if they are damaged, and the reader then finds NULs in them.
std::string utf16_to_utf8(std::string bytes) {
  const std::unique_ptr<void, int (*)(iconv_t)> converter(iconv_open("UTF-8", "UTF-16"), iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  if (iconv(converter.get(), &from, &unread, &to, &room) != 0) return bytes;
  text.resize(text.size() - room);
  return text;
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
  std::string text;
  text.reserve(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (!bytes.substr(at).starts_with("\r\n")) text += bytes[at] == '\r' ? '\n' : bytes[at];
  }
  return text;
}

Problem problem_at(const std::string& file, std::string_view text, std::size_t offset, std::string message) {
  const std::string_view before = text.substr(0, offset);
  return {.file = file,
          .line = 1 + static_cast<int>(std::count(before.begin(), before.end(), '\n')),
          .column = 1 + static_cast<int>(before.size() - (before.rfind('\n') + 1)),
          .message = std::move(message)};
}

}  // namespace mpp::config
