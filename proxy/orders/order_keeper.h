#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "policy/orders/selection.h"
#include "proxy/admin/journal.h"
#include "proxy/cluster/cluster_operator.h"
#include "proxy/http/message.h"
#include "proxy/state/store.h"

namespace mpp {

// The orders that stand, on the active proxy. It stores them, ends them when their time has come, and gives
// the governor the file's policy together with their entries. Nothing takes effect before it is stored. An
// order is one record, with the tasks that it listed, so one write gives it and one write lifts it.
class OrderKeeper {
 public:
  static constexpr std::size_t kMostOrders = 1000;

  // Called once, perhaps at once. It is dropped if the proxy stops being the active one before that.
  using Reply = std::function<void(http::Response)>;

  // Throws std::runtime_error if a stored order is damaged. The store must outlive it, and go with it.
  OrderKeeper(net::Loop& loop, Store& store, Journal& journal, ProxyCondition& condition,
              std::shared_ptr<const Policy> file);
  OrderKeeper(OrderKeeper&&) = delete;
  ~OrderKeeper();

  // For the governor to start with, so that no offer gets past a hold after a restart.
  [[nodiscard]] const std::shared_ptr<const Policy>& policy() const { return in_force_; }
  void attach(Governor& governor, ClusterOperator& cluster);
  void set_file(std::shared_ptr<const Policy> file);

  // These answer GET and POST /api/orders, and DELETE /api/orders/NAME. `author` is the operator who calls.
  [[nodiscard]] http::Response list() const;
  void give(const http::Request& post, const std::string& author, const Reply& reply);
  void lift(const http::Request& request, const std::string& author, const Reply& reply);

 private:
  // The tasks that the preview of an evict showed.
  struct ShownTasks {
    std::string id, author, selector, selects;
    Time time;
    ListedTasks tasks;
  };

  [[nodiscard]] std::string complete(Order& order) const;
  [[nodiscard]] OrderAnswer answer_of(const Order& order, const std::string& selects) const;
  [[nodiscard]] http::Response preview_eviction(const StandingOrder& order);
  void store_then(const std::string& name, std::optional<std::string> value, const Reply& reply,
                  net::Task then);
  void write_entry(const std::string& name, const std::optional<std::string>& value);
  void begin(StandingOrder order, const std::string& selects, const Reply& reply);
  void end_listed_tasks(StandingOrder& order);
  void spare_unlisted();
  void end(const std::string& name, const char* result, const std::string& author);
  void end_those_due();
  void add_orders_to_policy();
  void apply();

  net::Loop& loop_;
  Store& store_;
  Journal& journal_;
  ProxyCondition& condition_;
  std::shared_ptr<const Policy> file_;
  std::shared_ptr<const Policy> in_force_;
  Governor* governor_ = nullptr;
  ClusterOperator* cluster_ = nullptr;
  std::map<std::string, StandingOrder> orders_;                 // by name
  std::map<std::string, std::optional<std::string>> changing_;  // those being stored, with the former record
  std::deque<ShownTasks> listings_;                             // the newest last
  net::Timer timer_;
};

}  // namespace mpp
