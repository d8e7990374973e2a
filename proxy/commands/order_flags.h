#pragma once

// The flags of hold, evict, reserve, orders and lift. Only main.cpp includes it, since CLI11 is slow to
// compile.

#include <CLI/CLI.hpp>
#include <functional>
#include <optional>
#include <string>

#include "policy/orders/order.pb.h"
#include "proxy/commands/commands.h"

namespace mpp {

class OrderFlags {
 public:
  // Adds a command that asks the admin listener, with the flags for that.
  using AddCommand = std::function<CLI::App*(const char* name, const char* purpose, Login& login)>;

  explicit OrderFlags(const AddCommand& add) {
    constexpr const char* kSelectors =
        "framework=ID_OR_NAME, principal=NAME, user=NAME, role=ROLE, agent=HOST";
    CLI::App* hold = add_order(add, "hold", "Keep all offers from some frameworks, or one agent from all");
    add_text(hold, "SELECTOR", "", kSelectors, &OrderRequest::mutable_selector)->required();

    CLI::App* evict = add_order(add, "evict", "List some tasks and end them; with --for, hold them off too");
    add_text(evict, "SELECTOR", "", std::string(kSelectors) + ", task=ID", &OrderRequest::mutable_selector)
        ->required();
    evict->add_flag("--yes", options_.yes, "End the listed tasks without asking");

    CLI::App* reserve = add_order(add, "reserve", "Reserve resources for a role, for a while");
    add_text(reserve, "--role", "ROLE", "The real role", &OrderRequest::mutable_role)->required();
    add_text(reserve, "--each", "WHAT", "'agent', or amounts such as 'cpus:4;mem:16384'",
             &OrderRequest::mutable_each)
        ->required();
    reserve
        ->add_option_function<int>(
            "--count", [this](int count) { request_.set_count(count); }, "How many of those (default 1)")
        ->type_name("N");
    reserve->add_option("--constraint", constraints_, "Such as 'rack == r1'; may be repeated")
        ->type_name("TEXT")
        ->allow_extra_args(false);
    add_text(reserve, "--from", "TIME", "When it begins; --for counts from then",
             &OrderRequest::mutable_from);
    add_text(reserve, "--evict-after", "DURATION", "End the tasks that are still in the way after this long",
             &OrderRequest::mutable_evict_after);

    list_ = add("orders", "List the orders that stand", options_.login);
    list_->add_flag("--json", options_.json, "Print JSON");
    lift_ = add("lift", "End an order now", options_.login);
    lift_->add_option("NAME", lifted_, "The order")->type_name("")->required();
  }
  OrderFlags(OrderFlags&&) = delete;

  // The exit status, or nothing if the command is none of these.
  [[nodiscard]] std::optional<int> run(const config::Config& config) {
    options_.config = config;
    if (*list_) return orders_command(options_);
    if (*lift_) return lift_command(options_, lifted_);
    if (!request_.has_kind()) return std::nullopt;
    request_.mutable_constraints()->Assign(constraints_.begin(), constraints_.end());
    return give_order_command(options_, request_);
  }

 private:
  CLI::App* add_order(const AddCommand& add, const char* kind, const char* purpose) {
    CLI::App* command = add(kind, purpose, options_.login);
    command->callback([this, kind] { request_.set_kind(kind); });
    add_text(command, "--reason", "TEXT", "Why; the frameworks' users see it", &OrderRequest::mutable_reason)
        ->required();
    add_text(command, "--name", "NAME", "To lift it by (default: made up)", &OrderRequest::mutable_name);
    add_text(command, "--for", "DURATION", "How long it stands, such as 2h", &OrderRequest::mutable_duration)
        ->excludes(add_text(command, "--until", "TIME", "Such as 2027-01-04T06:00, in the policy's timezone",
                            &OrderRequest::mutable_until));
    return command;
  }

  CLI::Option* add_text(CLI::App* command, const char* flag, const char* type, const std::string& purpose,
                        std::string* (OrderRequest::*field)()) {
    return command
        ->add_option_function<std::string>(
            flag, [this, field](const std::string& text) { *(request_.*field)() = text; }, purpose)
        ->type_name(type);
  }

  OrderOptions options_;
  OrderRequest request_;
  std::vector<std::string> constraints_;
  std::string lifted_;
  CLI::App* list_ = nullptr;
  CLI::App* lift_ = nullptr;
};

}  // namespace mpp
