#pragma once

#include <stdexcept>
#include <string_view>

#include "policy/archive.h"
#include "policy/mesos/amounts.h"
#include "policy/text/words.h"

namespace mpp {

[[nodiscard]] Amounts stored_amounts(const auto& field) { return {field.begin(), field.end()}; }

// As in "executor/FRAMEWORK/AGENT/ID". Only the last part may hold a slash, and Mesos allows none in the id
// of a framework or an agent.
[[nodiscard]] inline std::string archive_key(std::string_view prefix,
                                             std::initializer_list<std::string_view> parts) {
  return std::string(prefix) + words::join(parts, "/");
}
// The first of such parts, and the rest.
[[nodiscard]] inline std::pair<std::string, std::string> split_key(std::string_view parts) {
  const std::size_t slash = parts.find('/');
  return {std::string(parts.substr(0, slash)), std::string(parts.substr(slash + 1))};
}

// Gives `take` the rest of each key under `prefix`, and its message. Throws if one is damaged.
template <typename Message, typename Take>
void read_archived(const Archived& archived, std::string_view prefix, Take take) {
  for (auto entry = archived.lower_bound(prefix); entry != archived.end() && entry->first.starts_with(prefix);
       ++entry) {
    Message message;
    if (!message.ParsePartialFromString(entry->second) || !message.IsInitialized()) {
      throw std::runtime_error("a stored entry under '" + std::string(prefix) + "' is damaged");
    }
    take(std::string_view(entry->first).substr(prefix.size()), std::move(message));
  }
}

}  // namespace mpp
