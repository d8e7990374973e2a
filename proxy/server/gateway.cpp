#include "proxy/server/gateway.h"

#include <functional>

namespace mpp {

Gateway::Active::Active(Gateway& gateway, std::unique_ptr<Store> state, std::shared_ptr<const Policy> policy,
                        const GovernorOptions& options)
    : store(std::move(state)),
      governor(std::move(policy), options, gateway.findings_, *store, store->entries()),
      frameworks({gateway.loop_, gateway.config_, gateway.secrets_, gateway.master_, *store, governor,
                  gateway.outages_, gateway.metrics_}),
      scheduler(frameworks),
      drivers(frameworks, gateway.driver_tls_),
      routes{scheduler, drivers, gateway.reads_} {}

Gateway::Gateway(net::Loop& loop, const config::Config& config, Metrics& metrics, Findings& findings)
    : loop_(loop),
      config_(config),
      metrics_(metrics),
      findings_(findings),
      secrets_(Secrets::load(config)),
      master_(loop, *config.master.address, config.master.tls),
      leader_changes_(master_.subscribe([this] { update_condition(); })),
      reads_(loop, master_, secrets_),
      driver_tls_(config),
      router_(loop, config, secrets_, master_, metrics, outages_),
      look_timer_(loop, [this] { look_at_loop(); }) {
  update_condition();
  look_timer_.start({});
}

void Gateway::look_at_loop() {
  const Duration lag = outages_.look(loop_.now());
  look_timer_.start(OutageWatch::kPeriod);
  metrics_.observe_stall(lag);
  if (on_stall && lag >= kClientPatience) on_stall(lag);
}

void Gateway::activate(std::unique_ptr<Store> store, std::shared_ptr<const Policy> policy,
                       const GovernorOptions& options) {
  active_ = std::make_unique<Active>(*this, std::move(store), std::move(policy), options);
  router_.set_routes(&active_->routes);
  update_condition();
}

ClusterOperator& Gateway::watch_cluster() {
  return active_->cluster.emplace(loop_, master_, secrets_, active_->governor, *active_->store,
                                  metrics_.condition(), config_.limits.record_bytes);
}

void Gateway::hold_readiness(bool held) {
  readiness_held_ = held;
  update_condition();
}

void Gateway::deactivate() {
  router_.set_routes(nullptr);
  active_.reset();
  update_condition();
}

void Gateway::update_condition() {
  ProxyCondition& condition = metrics_.condition();
  condition.active = active_ != nullptr;
  condition.master_up = master_.up();
  condition.ready = condition.active && condition.master_up && !readiness_held_;
}

}  // namespace mpp
