#include "proxy/server/preflight.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <stdexcept>

#include "config/address.h"
#include "config/problem.h"
#include "policy/text/words.h"
#include "proxy/driver/driver_tls.h"
#include "proxy/files/secrets.h"
#include "proxy/net/resolver.h"
#include "proxy/net/socket.h"
#include "proxy/net/tls.h"
#include "proxy/scheduler/router.h"

namespace mpp {
namespace {

namespace fs = std::filesystem;

// One file may serve several keys, and is complained of once.
void note_failure(std::vector<std::string>& failures, const std::function<void()>& step) {
  try {
    step();
  } catch (const std::runtime_error& error) {
    for (const std::string_view line : words::split(error.what(), '\n')) {
      if (std::ranges::find(failures, line) == failures.end()) failures.emplace_back(line);
    }
  }
}

void read_named_files(const config::Config& config, std::vector<std::string>& errors) {
  const config::MasterConfig& master = config.master;
  const config::AdminConfig& admin = config.admin;
  const auto read = [&](const std::string& file, auto load) {
    if (!file.empty()) note_failure(errors, [&] { (void)config::or_throw(load(file)); });
  };
  read(config.credentials_file, load_credentials);
  read(master.framework_credentials_file, load_credentials);
  read(master.operator_credential_file, load_credential);
  read(admin.token_file, load_token);
  for (const config::ListenerConfig& listener : config.listeners) {
    if (listener.tls) note_failure(errors, [&] { (void)net::TlsContext::server(*listener.tls); });
  }
  read(admin.operators_file, load_operators);
  if (admin.tls) note_failure(errors, [&] { (void)net::TlsContext::server(*admin.tls); });
  if (admin.client_tls) note_failure(errors, [&] { (void)net::TlsContext::client(*admin.client_tls); });
  if (!master.tls.ca_file.empty() || !master.tls.certificate_file.empty())
    note_failure(errors, [&] { (void)net::TlsContext::client(master.tls); });
  note_failure(errors, [&] { const DriverTls contexts(config); });
}

void look_at_outputs(const config::Config& config, Preflight& found) {
  std::error_code ignored;
  const auto needs_writing = [&](const std::string& what, const fs::path& path) {
    if (::access(path.c_str(), W_OK) != 0) found.warnings.push_back("this user cannot write " + what);
  };
  if (!config.decision_log.empty()) {
    const std::string what = "the decision log " + config.decision_log;
    const fs::path log = fs::absolute(config.decision_log, ignored);
    if (fs::is_directory(log, ignored)) {
      found.errors.push_back("cannot open " + what + ": it is a folder");
    } else if (!fs::is_directory(log.parent_path(), ignored)) {
      found.errors.push_back("cannot open " + what + ": its folder does not exist");
    } else {
      needs_writing(what, fs::exists(log, ignored) ? log : log.parent_path());
    }
  }
  if (config.state_dir.empty()) return;
  fs::path existing = fs::absolute(config.state_dir, ignored);
  while (!fs::exists(existing, ignored) && existing.has_relative_path()) existing = existing.parent_path();
  if (fs::is_directory(existing, ignored))
    return needs_writing("the state directory " + config.state_dir, existing);
  // With ZooKeeper it only remembers which policy file the host last read.
  (config.high_availability ? found.warnings : found.errors)
      .push_back("cannot create the state directory " + config.state_dir + ": " + existing.string() +
                 " is not a folder");
}

// Tries a free port, since a running proxy has the real one.
void try_listening(const config::HostPort& address) {
  const net::Resolution resolution = net::resolve_now({address.host, 0});
  for (const net::Address& candidate : resolution.addresses) {
    const net::Fd socket = net::open_socket(candidate);
    if (socket && ::bind(socket.get(), candidate.raw(), candidate.raw_size()) == 0) return;
  }
  throw std::runtime_error(
      "cannot listen on " + address.text() +
      " here: " + (resolution.addresses.empty() ? resolution.error : "it is no address of this machine"));
}

void look_at_addresses(const config::Config& config, Preflight& found) {
  note_failure(found.warnings, [&] { try_listening(config.admin.address); });
  for (const config::ListenerConfig& listener : config.listeners) {
    note_failure(found.warnings, [&] { try_listening(listener.address); });
    if (listener.advertise)
      note_failure(found.warnings, [&] { (void)resolve_advertised(*listener.advertise); });
    if (config::addresses_clash(listener.address, config.admin.address))
      found.errors.push_back("listener " + listener.name + " and the admin listener cannot both have " +
                             config.admin.address.text());
  }
  if (config.high_availability && config.master.address)
    note_failure(found.errors, [&] { require_own_path(config); });
}

}  // namespace

std::vector<std::string> risks_to_orders(const config::Config& config) {
  const config::AdminConfig& admin = config.admin;
  std::vector<std::string> risks;
  if (admin.operators_file.empty()) return risks;
  const auto ip = net::Address::parse(admin.address.host);
  if (!admin.tls && !(ip ? ip->is_loopback() : admin.address.host == "localhost")) {
    risks.push_back(
        "the secrets of admin.operators_file would cross the network without TLS, as the admin "
        "listener is on " +
        admin.address.text() + "; add admin.tls");
  }
  if (config.high_availability && config.high_availability->zookeeper.digest.empty()) {
    risks.emplace_back(
        "admin.operators_file is of little use while high_availability.zookeeper has no password: "
        "whoever reaches ZooKeeper can write orders and the policy; use zk://user:password@...");
  }
  return risks;
}

Preflight preflight(const config::Config& config) {
  Preflight found{.warnings = risks_to_orders(config)};
  read_named_files(config, found.errors);
  look_at_outputs(config, found);
  look_at_addresses(config, found);
  return found;
}

void require_own_path(const config::Config& config) {
  const config::ZooKeeperAddress& own = config.high_availability->zookeeper;
  const config::MasterAddress& masters = *config.master.address;
  // One ensemble can go by many names, so the path alone decides.
  if (masters.uses_zookeeper() && (own.path + "/").starts_with(masters.zookeeper.path + "/")) {
    throw std::runtime_error("high_availability: " + own.text() +
                             " is within the masters' path. Choose another path");
  }
}

}  // namespace mpp
