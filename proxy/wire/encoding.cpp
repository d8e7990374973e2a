#include "proxy/wire/encoding.h"

#include <algorithm>
#include <string>

#include "policy/text/words.h"

namespace mpp::wire {
namespace {

// The most exact range that covers the type decides, whatever the other weights are.
bool accept_allows(std::string_view accept, Encoding encoding) {
  for (const std::string_view range : {content_type(encoding), {"application/*"}, {"*/*"}}) {
    for (const std::string_view entry : words::split(accept, ',')) {
      const auto parts = words::split(entry, ';');
      if (parts.front() != range) continue;
      const auto weight =
          std::ranges::find_if(parts, [](auto part) { return part.size() > 2 && part.starts_with("q="); });
      return weight == parts.end() || words::number(weight->substr(2)).value_or(0) > 0;
    }
  }
  return false;
}

}  // namespace

std::string_view content_type(Encoding encoding) {
  return encoding == Encoding::kJson ? "application/json" : "application/x-protobuf";
}

std::optional<Encoding> encoding_of(std::string_view type) {
  for (const Encoding encoding : {Encoding::kJson, Encoding::kProtobuf}) {
    if (type == content_type(encoding)) return encoding;
  }
  return std::nullopt;
}

std::optional<Encoding> accepted_encoding(std::optional<std::string_view> accept) {
  if (!accept) return Encoding::kJson;
  std::string plain = words::lower(*accept);
  std::erase_if(plain, [](char c) { return c == ' ' || c == '\t'; });
  for (const Encoding encoding : {Encoding::kJson, Encoding::kProtobuf}) {
    if (accept_allows(plain, encoding)) return encoding;
  }
  return std::nullopt;
}

}  // namespace mpp::wire
