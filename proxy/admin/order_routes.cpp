#include "proxy/admin/order_routes.h"

#include "policy/text/words.h"
#include "proxy/admin/api.h"
#include "proxy/admin/inquiries.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

OrderKeeper::Reply order_reply(const AdminGate::Call& call) {
  return [answering = AdminGate::Call{{}, call.exchange}](const OrderKeeper::Outcome& outcome) {
    http::Response response = outcome.error.empty() ? report_response(outcome.answer)
                                                    : http::text_response(0, outcome.error + '\n');
    response.status = outcome.status;
    if (outcome.status == 404 || outcome.status == 409) response.headers.add(kNoMatchHeader, "1");
    answering.respond(std::move(response));
  };
}

}  // namespace

void list_orders(const OrderKeeper& orders, const AdminGate::Call& call) {
  const Orders all = orders.list();
  http::Response response = report_response(all);
  if (all.orders().empty()) response.body.insert(1, "\"orders\":[],");
  call.respond(std::move(response));
}

void give_order(OrderKeeper& orders, const std::string& author, const AdminGate::Call& call) {
  // A form cannot send this type, and a script on another site must ask first.
  const std::string_view type = call.request.headers.get("Content-Type");
  if (!http::equal_ignoring_case(words::trim(type.substr(0, type.find(';'))), "application/json"))
    return call.respond(http::text_response(415, "an order is sent as application/json\n"));
  OrderRequest request;
  if (const auto error = wire::decode(call.request.body, wire::Encoding::kJson, request))
    return call.respond(http::text_response(400, "the order cannot be read: " + *error + '\n'));
  orders.give(request, author, order_reply(call));
}

void lift_order(OrderKeeper& orders, const std::string& author, const AdminGate::Call& call) {
  orders.lift(http::percent_decode(std::string_view(call.request.path).substr(kOrdersPath.size() + 1)),
              author, order_reply(call));
}

}  // namespace mpp
