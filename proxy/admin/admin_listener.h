#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "config/config.h"
#include "metrics/metrics.h"
#include "proxy/admin/admin_place.h"
#include "proxy/admin/journal.h"
#include "proxy/http/exchange.h"
#include "proxy/scheduler/authentication.h"

namespace mpp {

class AccountKeeper;
class OrderKeeper;

// Serves /metrics, /health, /ready, the status page and /api/. /ready follows
// `metrics.condition().ready`.
class AdminListener {
 public:
  // Throws std::runtime_error, with a message for the administrator, if it cannot listen or cannot
  // read its token or certificates.
  AdminListener(net::Loop& loop, const config::Config& config, Metrics& metrics, const Journal& journal);
  ~AdminListener();

  // All null on a standby, as at first. Set that before any of them is destroyed.
  struct Active {
    const Governor* governor = nullptr;
    OrderKeeper* orders = nullptr;
    AccountKeeper* accounts = nullptr;
  };
  void set_active(const Active& active);
  // How a standby finds the active proxy.
  using FindActive = std::function<std::optional<AdminPlace>()>;
  void set_find_active(FindActive find);
  // The answer to `explain --mine`, which comes to a listener for frameworks.
  void explain_own(http::Request request, const Caller& caller, Peer user, const http::ExchangePtr& exchange);
  // Each reads its files again. It throws as the constructor does, and then keeps the old.
  void reload_token();
  void reload_operators();
  void reload_tls();
  [[nodiscard]] AdminPlace place() const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace mpp
