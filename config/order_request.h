#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <variant>

#include "policy/orders/order.pb.h"
#include "policy/rules/policy.h"

namespace mpp::config {

inline constexpr std::size_t kLongestOrderName = 64;
inline constexpr std::size_t kLongestOrderReason = 500;

// What is wrong with a request's name or reason, or nothing.
[[nodiscard]] std::optional<std::string> order_text_error(const OrderRequest& request);

// The order that is asked for, or what is wrong with the request. Dates are in the policy's zone. The order
// has no author yet, and a name only if the request has one.
[[nodiscard]] std::variant<Order, std::string> read_order(const OrderRequest& request, const Policy& policy,
                                                          Time now);

}  // namespace mpp::config
