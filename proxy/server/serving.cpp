#include "proxy/server/serving.h"

#include <spdlog/spdlog.h>

#include <csignal>
#include <filesystem>
#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "proxy/accounts/account_keeper.h"
#include "proxy/admin/admin_listener.h"
#include "proxy/net/host_name.h"
#include "proxy/net/listener.h"
#include "proxy/net/service_manager.h"
#include "proxy/server/certificate_watch.h"
#include "proxy/server/gateway.h"
#include "proxy/server/logging.h"
#include "proxy/server/planned_stop.h"
#include "proxy/server/policy_keeper.h"
#include "proxy/server/preflight.h"
#include "proxy/state/state_dir.h"
#include "proxy/state/unwritten_changes.h"
#include "proxy/zookeeper/election.h"

namespace mpp {
namespace {

std::vector<std::string> secret_files(const config::Config& config) {
  std::vector<std::string> files{config.credentials_file, config.master.framework_credentials_file,
                                 config.master.operator_credential_file, config.admin.token_file,
                                 config.admin.operators_file};
  const auto add_server = [&](const std::optional<config::ServerTls>& tls) {
    if (tls) files.insert(files.end(), {tls->certificate_file, tls->key_file, tls->client_ca_file});
  };
  const auto add_client = [&](const std::optional<config::ClientTls>& tls) {
    if (tls) files.insert(files.end(), {tls->certificate_file, tls->key_file, tls->ca_file});
  };
  for (const config::ListenerConfig& listener : config.listeners) add_server(listener.tls);
  add_server(config.admin.tls);
  add_client(config.master.tls);
  add_client(config.drivers.tls);
  std::erase(files, "");
  return files;
}

// A znode is for all frameworks, so the address that one of them dialled cannot stand in here.
ProxyAddress address_for_all(const Router::Listener& listener) {
  if (listener.advertised) return *listener.advertised;
  const net::Address& bound = listener.bound;
  if (!bound.is_wildcard()) return {bound.ip(), bound.ip(), bound.port()};
  ProxyAddress address = resolve_advertised({net::host_name(), bound.port()});
  if (net::Address::parse(address.ip)->is_loopback()) {
    throw std::runtime_error("high_availability: the host name " + address.hostname + " stands for " +
                             address.ip + ", which other machines cannot reach; give listener " +
                             listener.name + " an `advertise`");
  }
  return address;
}

// Moves the state of a proxy that ran alone into a shared state that is still empty. False if there is
// none. Blocks, and throws StateError.
bool move_local_state(const std::string& state_dir, StateLog& shared) {
  std::error_code unreadable;
  if (!std::filesystem::exists(state_dir + "/state", unreadable)) return false;
  StateLog local(open_state_dir(state_dir));
  if (local.entries().empty()) return false;
  Changes changes(local.entries().begin(), local.entries().end());
  shared.commit(changes);
  // A copy that stayed behind would grow stale, and come back if ZooKeeper were ever emptied.
  for (auto& change : changes) change.second.reset();
  local.commit(std::move(changes));
  spdlog::info("moved the state from {} into ZooKeeper", state_dir);
  return true;
}

class Serving {
 public:
  Serving(const config::Config& config, const std::string& policy_file)
      : config_(config), policy_(loop_, policy_file, journal_, metrics_.condition()) {}
  Serving(Serving&&) = delete;
  ~Serving() {
    deactivate();
    gateway_.router().set_find_active(nullptr);
  }

  void run() {
    for (const std::string& risk : risks_to_orders(config_)) spdlog::warn("{}", risk);
    gateway_.on_stall = [](Duration lag) {
      spdlog::warn("the proxy stood still for {:.1f} s", to_seconds(lag));
    };
    gateway_.router().set_explain_own(std::bind_front(&Inquiries::explain_own, &admin_.inquiries()));
    if (config_.high_availability) {
      stand_by();
    } else {
      StateLog state(open_state_dir(state_dir()));
      unwritten_.emplace(state_dir()).take_up(state);
      activate(std::move(state), true);
    }

    for (const Router::Listener& listener : gateway_.router().listeners()) {
      spdlog::info("listener {} serves frameworks on {}", listener.name, listener.bound.text());
    }
    net::announce_started();
    loop_.run();
    if (!fatal_.empty()) throw std::runtime_error(fatal_);

    spdlog::info("stopping; every framework's tasks run on under the failover grace");
    finish_calls(loop_, gateway_);
    if (!gateway_.active()) return;
    gateway_.active()->store->on_unwritten([this](const Archived& entries) {
      if (unwritten_) unwritten_->save(entries);
      fatal_ = "the state could not be written before the stop";
    });
    deactivate();
    if (!fatal_.empty()) throw std::runtime_error(fatal_);
  }

 private:
  [[nodiscard]] std::string state_dir() const {
    return config_.state_dir.empty() ? default_state_dir() : config_.state_dir;
  }

  // Enters the election, and redirects to the active proxy until this one is elected.
  void stand_by() {
    require_own_path(config_);
    ListenerAddresses listeners;
    std::optional<ProxyAddress> first;
    for (const Router::Listener& listener : gateway_.router().listeners()) {
      const ProxyAddress address = address_for_all(listener);
      if (!first) first = address;
      listeners[listener.name] = {address.hostname, address.port};
    }
    Master& master = gateway_.master();
    election_.emplace(
        loop_, *config_.high_availability, *first, std::move(listeners), admin_.place(),
        Election::Callbacks{
            .master_version =
                [&master] { return master.up() ? std::optional(master.version()) : std::nullopt; },
            .on_elected = [this](StateLog state) { take_over(std::move(state)); },
            .on_deposed = [this] { deactivate(); },
            .on_fatal = [this](const std::string& error) { end_with(error); }});
    leader_changes_ = master.subscribe([this] { election_->stand(); });
    gateway_.router().set_find_active([this](const std::string& name) { return election_->active(name); });
    admin_.set_find_active([this] { return election_->active_admin(); });
    policy_.join(config_, election_->membership());
  }

  void take_over(StateLog state) {
    try {
      const bool own = state.entries().empty() && move_local_state(state_dir(), state);
      activate(std::move(state), own);
    } catch (const std::runtime_error& error) {
      end_with(error.what());
    }
  }

  void end_with(const std::string& error) {
    fatal_ = error;
    loop_.stop();
  }

  // `own`: no other proxy has had a hand in this state.
  void activate(StateLog state, bool own) {
    auto store =
        std::make_unique<Store>(loop_, std::move(state), [this] { metrics_.count_state_write_error(); });
    auto orders = std::make_unique<OrderKeeper>(loop_, *store, journal_, metrics_.condition(),
                                                policy_.choose(*store, own));
    gateway_.activate(std::move(store), orders->policy(),
                      {.failover_grace = config_.failover_grace,
                       .load_policy = std::bind_front(&PolicyKeeper::load_stored, &policy_)});
    ClusterOperator& cluster = gateway_.watch_cluster();
    Gateway::Active& active = *gateway_.active();
    orders_ = std::move(orders);
    orders_->attach(active.governor, cluster);
    accounts_.emplace(loop_, active.governor, cluster.feed(), *active.store);
    policy_.attach(gateway_, *orders_, own);
    admin_.set_active({&active.governor, orders_.get(), &*accounts_});
  }

  void deactivate() {
    admin_.set_active({});
    policy_.detach();
    accounts_.reset();
    orders_.reset();
    gateway_.deactivate();
  }

  void on_hang_up() {
    journal_.reopen();
    policy_.reload();
    secrets_watch_.request();
  }

  // Each part stands alone: a bad file holds up no other.
  void reload_secrets() {
    const auto attempt = [](const auto& reload) {
      try {
        reload();
      } catch (const std::runtime_error& error) {
        spdlog::error("keeping the previous credentials or certificate: {}", error.what());
      }
    };
    attempt([this] {
      Secrets secrets = Secrets::load(config_);
      if (secrets_watch_.undisturbed()) gateway_.secrets() = std::move(secrets);
    });
    for (net::TlsContext* tls : net::TlsContext::all_in_use()) attempt([tls] { tls->reload(); });
    admin_.gate().reload();
    if (Gateway::Active* active = gateway_.active()) {
      active->frameworks.on_secrets_change();
      active->cluster->look_again();
    }
    spdlog::info("read the credentials and certificates again");
  }

  const config::Config& config_;
  net::Loop loop_;
  net::SignalWatch terminate_{loop_, SIGTERM, [this] { loop_.stop(); }};
  net::SignalWatch interrupt_{loop_, SIGINT, [this] { loop_.stop(); }};
  net::SignalWatch hang_up_{loop_, SIGHUP, [this] { on_hang_up(); }};
  Metrics metrics_;
  Journal journal_{loop_, metrics_, config_.decision_log};
  PolicyKeeper policy_;
  FileWatch secrets_watch_{loop_, secret_files(config_), [this] { reload_secrets(); },
                           FileWatch::Removal::kIsChange};
  Gateway gateway_{loop_, config_, metrics_, journal_};
  AdminListener admin_{loop_, config_, metrics_, journal_};
  CertificateWatch certificates_{loop_, metrics_.condition()};
  std::unique_ptr<OrderKeeper> orders_;  // these two only while it is active
  std::optional<AccountKeeper> accounts_;
  std::optional<Election> election_;  // these two only with high_availability
  Master::Subscription leader_changes_;
  std::string fatal_;
  std::optional<UnwrittenChanges> unwritten_;  // for a state on this host
};

}  // namespace

void serve(const config::Config& config, const std::string& policy_file) {
  const Logging logging(config.log_level);
  net::raise_file_limit();
  Serving(config, policy_file).run();
}

}  // namespace mpp
