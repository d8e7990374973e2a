#pragma once

// An order reaches the engine as a guard or a reservation of the policy in force.

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "policy/orders/order.pb.h"
#include "policy/orders/selector.h"
#include "policy/rules/policy.h"

namespace mpp {

inline constexpr const char* kHoldOrder = "hold";
inline constexpr const char* kEvictOrder = "evict";
inline constexpr const char* kReserveOrder = "reserve";

using ListedTasks = google::protobuf::RepeatedPtrField<Order::Task>;

// An order, and the entries that it comes to.
struct StandingOrder {
  // Throws std::runtime_error if the order's selector or one of its constraints cannot be read.
  explicit StandingOrder(Order given);

  Order order;         // without `listed`
  ListedTasks listed;  // those that have not been seen to end
  std::shared_ptr<const OrderNote> note;
  std::optional<Selector> selector;
  std::optional<Guard> guard;
  std::optional<ReservationRule> reservation;
};

// The frameworks of a selector that is about frameworks. For `framework=` that is the one with this id.
[[nodiscard]] Match match_of(const Selector& selector, const std::string& framework_id);
// Holds for the agents that `agent=` does not name.
[[nodiscard]] Constraint all_agents_but(const std::string& hostname);

// The file's policy with these orders' entries after its own. The hash stays that of the file.
[[nodiscard]] std::shared_ptr<const Policy> with_orders(const std::shared_ptr<const Policy>& file,
                                                        std::span<const StandingOrder* const> orders);

// The order with its `effect` and `ends`, whose times are in the policy's zone.
[[nodiscard]] Order described(Order order, const Policy& policy);

}  // namespace mpp
