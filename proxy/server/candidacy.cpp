#include "proxy/server/candidacy.h"

#include <spdlog/spdlog.h>

#include <filesystem>
#include <stdexcept>

#include "proxy/net/host_name.h"
#include "proxy/state/state_dir.h"

namespace mpp {
namespace {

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

}  // namespace

void require_own_path(const config::Config& config) {
  const config::ZooKeeperAddress& own = config.high_availability->zookeeper;
  const config::MasterAddress& masters = *config.master.address;
  // One ensemble can go by many names, so the path alone decides.
  if (masters.uses_zookeeper() && (own.path + "/").starts_with(masters.zookeeper.path + "/")) {
    throw std::runtime_error("high_availability: " + own.text() +
                             " is within the masters' path. Choose another path");
  }
}

Candidacy::Candidacy(net::Loop& loop, const config::Config& config, Gateway& gateway, const AdminPlace& admin,
                     Election::Callbacks callbacks)
    : gateway_(gateway) {
  require_own_path(config);
  std::optional<ProxyAddress> first;
  ListenerAddresses listeners;
  for (const Router::Listener& listener : gateway.router().listeners()) {
    const ProxyAddress address = address_for_all(listener);
    if (!first) first = address;
    listeners[listener.name] = {address.hostname, address.port};
  }
  Master& master = gateway.master();
  callbacks.master_version = [&master] {
    return master.up() ? std::optional(master.version()) : std::nullopt;
  };
  election_.emplace(loop, *config.high_availability, *first, std::move(listeners), admin,
                    std::move(callbacks));
  leader_changes_ = master.subscribe([this] { election_->stand(); });
  gateway.router().set_find_active(
      [this](const std::string& listener) { return election_->active(listener); });
}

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

}  // namespace mpp
