#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "proxy/cluster/cluster_operator.h"
#include "proxy/driver/front_end.h"
#include "proxy/master_links/master_links.h"
#include "proxy/scheduler/front_end.h"
#include "proxy/scheduler/read_endpoints.h"
#include "proxy/scheduler/router.h"

namespace mpp {

// The proxy between frameworks and their master, put together: what `serve` and `run` have in common.
// It listens and looks for the leader from the start, and serves frameworks while it is active.
// It keeps `ready`, `active` and `master_up` in the metrics' condition.
class Gateway {
 public:
  // All that acts on the master or on the stored state.
  struct Active {
    Active(Gateway& gateway, std::unique_ptr<Store> state, std::shared_ptr<const Policy> policy,
           const GovernorOptions& options);

    std::unique_ptr<Store> store;
    Governor governor;
    MasterLinks frameworks;
    SchedulerFrontEnd scheduler;
    DriverFrontEnd drivers;
    Router::Routes routes;
    std::optional<ClusterOperator> cluster;
  };

  // `config` has a master's address. All arguments must outlive it. It blocks, and throws
  // std::runtime_error with a message for the administrator; so does `activate`.
  Gateway(net::Loop& loop, const config::Config& config, Metrics& metrics, Findings& findings);

  void activate(std::unique_ptr<Store> store, std::shared_ptr<const Policy> policy,
                const GovernorOptions& options);
  // Starts the operator client of an active gateway. Without it the cluster view stays unknown.
  ClusterOperator& watch_cluster();
  // While held, it does not call itself ready.
  void hold_readiness(bool held);
  // Closes every stream, as the proxy's doing: the failover grace stays. So does the destructor.
  void deactivate();

  // Null on a standby.
  [[nodiscard]] Active* active() { return active_.get(); }
  [[nodiscard]] Router& router() { return router_; }
  [[nodiscard]] Master& master() { return master_; }
  // May be replaced at any time.
  [[nodiscard]] Secrets& secrets() { return secrets_; }
  // The loop has stood still for this long, which is a second or more.
  std::function<void(Duration)> on_stall;

 private:
  void look_at_loop();
  void update_condition();

  net::Loop& loop_;
  const config::Config& config_;
  Metrics& metrics_;
  Findings& findings_;
  Secrets secrets_;
  Master master_;
  Master::Subscription leader_changes_;
  ReadEndpoints reads_;
  DriverTls driver_tls_;
  OutageWatch outages_;
  Router router_;
  net::Timer look_timer_;
  bool readiness_held_ = false;
  std::unique_ptr<Active> active_;
};

}  // namespace mpp
