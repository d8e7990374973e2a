#pragma once

// /api/orders. `author` is the operator who calls.

#include <string>

#include "proxy/admin/gate.h"
#include "proxy/orders/order_keeper.h"

namespace mpp {

void list_orders(const OrderKeeper& orders, const AdminGate::Call& call);
void give_order(OrderKeeper& orders, const std::string& author, const AdminGate::Call& call);
void lift_order(OrderKeeper& orders, const std::string& author, const AdminGate::Call& call);

}  // namespace mpp
