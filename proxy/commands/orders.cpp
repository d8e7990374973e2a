#include <unistd.h>

#include <iostream>

#include "config/order_request.h"
#include "policy/orders/entries.h"
#include "policy/text/table.h"
#include "policy/text/words.h"
#include "proxy/admin/api.h"
#include "proxy/commands/ask_proxy.h"
#include "proxy/commands/commands.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

OrderAnswer post_order(const Options& options, const OrderRequest& request) {
  OrderAnswer answer;
  ask_admin_listener(options,
                     {.method = "POST",
                      .path = std::string(kOrdersPath),
                      .headers = {{"Content-Type", "application/json"}},
                      .body = wire::encode(request, wire::Encoding::kJson)},
                     answer);
  return answer;
}

void print_listed_tasks(const OrderAnswer& preview) {
  std::vector<TableRow> rows{{"task", "framework", "framework id", "agent", ""}};
  for (const OrderAnswer::Task& task : preview.tasks())
    rows.push_back({task.id(), task.framework(), task.framework_id(), task.agent(), task.note()});
  if (rows.size() > 1) std::cout << table_text(std::move(rows), 0);
  std::cout << "This selects " << words::printable(preview.selects()) << '.' << std::endl;
}

bool is_confirmed(const OrderAnswer& preview) {
  if (::isatty(STDIN_FILENO) == 0) {
    std::cerr << "Nothing was ended. With no terminal to ask at, evict needs --yes.\n";
    return false;
  }
  std::cerr << "End " << words::count(preview.tasks_size(), "task") << "? [y/N] ";
  std::string typed;
  std::getline(std::cin, typed);
  typed = words::lower(words::trim(typed));
  if (typed == "y" || typed == "yes") return true;
  std::cerr << "Nothing was ended. Answer yes, or give --yes.\n";
  return false;
}

}  // namespace

int give_order_command(const Options& options) {
  OrderRequest request = options.order;
  request.mutable_constraints()->Assign(options.constraints.begin(), options.constraints.end());
  if (const auto error = config::order_text_error(request)) {
    std::cerr << *error << '\n';
    return kExitUsage;
  }
  if (request.kind() == kEvictOrder) {
    request.set_preview(true);
    const OrderAnswer preview = post_order(options, request);
    print_listed_tasks(preview);
    if (!options.yes && !preview.tasks().empty() && !is_confirmed(preview)) return kExitFailed;
    request.clear_preview();
    request.set_listing(preview.listing());
  }
  const OrderAnswer answer = post_order(options, request);
  const Order& order = answer.order();
  std::cout << words::printable("Order " + order.name() + " stands. It " + order.effect() + ", and ends " +
                                (order.has_until() ? "at " : "") + order.ends() + '.')
            << '\n';
  if (request.kind() != kEvictOrder)
    std::cout << "It selects " << words::printable(answer.selects()) << ".\n";
  return kExitFine;
}

int lift_command(const Options& options) {
  OrderAnswer answer;
  const std::string path = std::string(kOrdersPath) + '/' + http::percent_encode(options.order.name());
  ask_admin_listener(options, {.method = "DELETE", .path = path}, answer);
  std::cout << "Order " << words::printable(answer.order().name()) << " is lifted.\n";
  return kExitFine;
}

int orders_command(const Options& options) {
  Orders all;
  const std::string json = ask_admin_listener(options, {.path = std::string(kOrdersPath)}, all);
  std::vector<TableRow> rows{{"name", "what it does", "ends", "author", "reason"}};
  for (const Order& order : all.orders()) {
    const std::string left =
        order.has_tasks_left() ? " (" + std::to_string(order.tasks_left()) + " left)" : "";
    rows.push_back({order.name(), order.effect() + left, order.ends(), order.author(), order.reason()});
  }
  std::cout << (options.json           ? json
                : all.orders().empty() ? "No order stands.\n"
                                       : table_text(std::move(rows), 0));
  return kExitFine;
}

}  // namespace mpp
