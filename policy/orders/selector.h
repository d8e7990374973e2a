#pragma once

#include <string>
#include <string_view>
#include <variant>

namespace mpp {

// Whom an order is about, such as `principal=ann`. The value is compared as it is, and is no pattern.
struct Selector {
  enum class Key { kFramework, kPrincipal, kUser, kRole, kAgent, kTask };

  Key key = Key::kFramework;
  std::string value;
};

// The selector, or what is wrong with the text.
[[nodiscard]] std::variant<Selector, std::string> parse_selector(std::string_view text);

}  // namespace mpp
