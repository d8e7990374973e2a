#pragma once

#include <memory>
#include <string>

#include "policy/text/words.h"

namespace mpp {

// Who gave an order, and why.
struct OrderNote {
  std::string name, author, reason;
};

// Where a part of the policy in force comes from: the policy file, or an operator's order.
struct Place {
  int line = 0;  // counts from 1; zero for the file as a whole, and for an order
  int column = 1;
  std::shared_ptr<const OrderNote> order = nullptr;
};

// As "line 12" or "order 'crash-loop'".
[[nodiscard]] inline std::string to_text(const Place& place) {
  return place.order ? "order " + words::quote(place.order->name) : "line " + std::to_string(place.line);
}

}  // namespace mpp
