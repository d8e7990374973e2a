#include "proxy/wire/encoding.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <string>

namespace mpp::wire {
namespace {

// Takes the text before `separator`, and the separator, off the front of `list`.
std::string_view take_item(std::string_view& list, char separator) {
  const std::string_view item = list.substr(0, list.find(separator));
  list.remove_prefix(std::min(item.size() + 1, list.size()));
  return item;
}

bool has_weight(std::string_view parameters) {
  while (!parameters.empty()) {
    std::string_view value = take_item(parameters, ';');
    if (take_item(value, '=') != "q" || value.empty()) continue;
    double weight = 0;
    std::from_chars(value.data(), value.data() + value.size(), weight);
    return weight > 0;
  }
  return true;
}

// The most exact range that covers the type decides, whatever the other weights are.
bool accept_allows(std::string_view accept, Encoding encoding) {
  for (const std::string_view range : {content_type(encoding), {"application/*"}, {"*/*"}}) {
    for (std::string_view rest = accept; !rest.empty();) {
      std::string_view entry = take_item(rest, ',');
      if (take_item(entry, ';') == range) return has_weight(entry);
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
  std::string plain;
  for (const char c : *accept) {
    if (c != ' ' && c != '\t') plain += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  for (const Encoding encoding : {Encoding::kJson, Encoding::kProtobuf}) {
    if (accept_allows(plain, encoding)) return encoding;
  }
  return std::nullopt;
}

}  // namespace mpp::wire
