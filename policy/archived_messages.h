#pragma once

#include <stdexcept>
#include <string_view>

#include "policy/archive.h"
#include "policy/mesos/amounts.h"

namespace mpp {

[[nodiscard]] Amounts stored_amounts(const auto& field) { return {field.begin(), field.end()}; }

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
