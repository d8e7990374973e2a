#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "config/config.h"
#include "metrics/metrics.h"
#include "proxy/admin/api.h"
#include "proxy/admin/inquiries.h"
#include "proxy/admin/journal.h"
#include "proxy/http/exchange.h"
#include "proxy/http/server.h"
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

  // All null on a standby, as at first. Set that before any of them is destroyed.
  struct Active {
    const Governor* governor = nullptr;
    OrderKeeper* orders = nullptr;
    AccountKeeper* accounts = nullptr;
  };
  void set_active(const Active& active);
  // How a standby finds the active proxy.
  using FindActive = std::function<std::optional<AdminPlace>()>;
  void set_find_active(FindActive find) { find_active_ = std::move(find); }
  [[nodiscard]] Inquiries& inquiries() { return inquiries_; }
  [[nodiscard]] AdminGate& gate() { return gate_; }
  [[nodiscard]] AdminPlace place() const;

 private:
  using Call = AdminGate::Call;
  struct Route {
    std::string_view method;  // GET serves HEAD too
    std::string path;         // a final * stands for a name
    Audience audience;
    std::function<void(const Call&)> serve;
    int on_standby = 0;  // the status with which a standby names the active proxy; 0 if it serves this itself
  };

  [[nodiscard]] std::vector<Route> routes(const ProxyCondition& condition);
  void receive(Call call);
  void follow(const Route& route, const Call& call);
  [[nodiscard]] std::optional<AdminPlace> active_proxy() const;

  Inquiries inquiries_;
  Active active_;
  FindActive find_active_;
  AdminGate gate_;
  std::vector<Route> routes_;
  net::Address address_;
  http::Server http_;
};

}  // namespace mpp
