#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "policy/explain/roster.h"

namespace re2 {
class RE2;
}

namespace mpp {

// Finds the frameworks that have each word of a text in their name, id, state, principal or user, or in one
// of their roles, rules or guards. It ignores case.
class FrameworkFilter {
 public:
  explicit FrameworkFilter(std::string_view text);
  ~FrameworkFilter();

  [[nodiscard]] bool finds(const RosterEntry& entry, const Governor& governor) const;

 private:
  std::vector<std::unique_ptr<const re2::RE2>> words_;
};

}  // namespace mpp
