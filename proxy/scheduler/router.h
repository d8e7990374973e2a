#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"
#include "metrics/metrics.h"
#include "proxy/driver/faults.h"
#include "proxy/files/secrets.h"
#include "proxy/http/server.h"
#include "proxy/master/master.h"
#include "proxy/master_links/master_links.h"
#include "proxy/scheduler/authentication.h"

namespace mpp {

class DriverFrontEnd;
class ReadEndpoints;
class SchedulerFrontEnd;

// The listeners for frameworks, and the list of what they serve. Any other path gets 404.
class Router {
 public:
  // What serves while the proxy is active.
  struct Routes {
    SchedulerFrontEnd& scheduler;
    DriverFrontEnd& drivers;
    ReadEndpoints& reads;
  };
  // Where the active proxy has its listener of this name, if one is known.
  using FindActive = std::function<std::optional<config::HostPort>(const std::string& listener)>;
  // Answers `explain --mine`.
  using ExplainOwn = std::function<void(http::Request, const Caller&, Peer, const http::ExchangePtr&)>;

  struct Listener {
    std::string name;
    net::Address bound;
    std::optional<ProxyAddress> advertised;
  };

  // Binds every listener. Blocks, and throws std::runtime_error with a message for the administrator.
  Router(net::Loop& loop, const config::Config& config, const Secrets& secrets, const Master& master,
         Metrics& metrics, OutageWatch& outages);

  // Null, as at first, makes it a standby: v1 clients are redirected, and drivers' messages are dropped.
  void set_routes(const Routes* routes) { routes_ = routes; }
  void set_find_active(FindActive find_active) { find_active_ = std::move(find_active); }
  void set_explain_own(ExplainOwn explain_own) { explain_own_ = std::move(explain_own); }
  // In the order of the config.
  [[nodiscard]] const std::vector<Listener>& listeners() const { return listeners_; }
  [[nodiscard]] http::Server& server() { return server_; }

 private:
  void route(http::Request& request, http::ExchangePtr exchange);
  [[nodiscard]] int route_driver_message(const http::Request& request, std::string_view sender);
  void route_call(http::Request& request, http::ExchangePtr exchange);
  [[nodiscard]] http::Response redirect(const http::Request& request, std::string_view path) const;
  [[nodiscard]] http::Response version(const http::Request& request) const;
  [[nodiscard]] const Listener& listener_of(const http::Request& request) const;
  [[nodiscard]] Arrival arrival_of(const http::Request& request) const;

  const Secrets& secrets_;
  const Master& master_;
  Metrics& metrics_;
  DriverFaults standby_faults_;
  const Routes* routes_ = nullptr;
  FindActive find_active_;
  ExplainOwn explain_own_;
  std::vector<Listener> listeners_;
  http::Server server_;
};

// Blocks, and throws std::runtime_error.
[[nodiscard]] ProxyAddress resolve_advertised(const config::HostPort& name);

// A path as a master reads it, without "/master" and the slashes at either end: "api/v1/scheduler" for
// "/master/api/v1/scheduler/". Empty for one that a master refuses.
[[nodiscard]] std::string_view endpoint_of(std::string_view path);

// Whether `endpoint` is `name`, or below it: a master drops the segments that it does not know.
[[nodiscard]] bool reaches(std::string_view endpoint, std::string_view name);

}  // namespace mpp
