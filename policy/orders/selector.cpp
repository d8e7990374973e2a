#include "policy/orders/selector.h"

#include <algorithm>

#include "policy/text/words.h"

namespace mpp {

std::variant<Selector, std::string> parse_selector(std::string_view text) {
  constexpr std::string_view kKeys[] = {"framework", "principal", "user", "role", "agent", "task"};
  constexpr std::size_t kLongest = 1000;
  if (text.size() > kLongest) return "a selector may have at most 1000 bytes";
  const std::size_t sign = text.find('=');
  const auto* const key = std::ranges::find(kKeys, text.substr(0, sign));
  if (sign == std::string_view::npos || sign + 1 == text.size() || key == std::end(kKeys)) {
    return words::quote(text) +
           " is not a selector; write framework=ID_OR_NAME, principal=NAME, user=NAME, role=ROLE, "
           "agent=HOST, or for evict task=ID";
  }
  return Selector{static_cast<Selector::Key>(key - std::begin(kKeys)), std::string(text.substr(sign + 1))};
}

}  // namespace mpp
