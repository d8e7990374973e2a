#pragma once

// The file of --config: all that cannot change while the proxy runs. A default Config is what
// applies without the file. An empty path means that none was given; the others are already
// resolved against the file's folder. The files that they name are not read here.

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/address.h"
#include "config/problem.h"
#include "policy/rules/network.h"

namespace mpp::config {

struct ServerTls {
  std::string certificate_file;
  std::string key_file;
  std::string client_ca_file;  // if given, clients' certificates are verified against it
};

struct ClientTls {
  std::string ca_file;           // without it, the system's roots
  std::string certificate_file;  // given together with key_file, or not at all
  std::string key_file;
};

struct MasterConfig {
  std::optional<MasterAddress> address;
  ClientTls tls;
  std::string operator_credential_file;
  std::string framework_credentials_file;
};

struct ListenerConfig {
  std::string name = "default";
  HostPort address{"127.0.0.1", 5055};
  std::optional<HostPort> advertise;
  std::optional<ServerTls> tls;
  std::optional<bool> driver_tls;  // whether its drivers are dialled with TLS; see DriverTls for the default
};

struct AdminConfig {
  HostPort address{"127.0.0.1", 9055};
  std::string token_file;
  std::string operators_file;
  std::optional<ServerTls> tls;
  std::optional<ClientTls> client_tls;  // how `explain` dials; without it, it trusts `tls.certificate_file`
};

struct DriversConfig {
  std::vector<Network> dial_back;
  std::optional<ClientTls> tls;  // for drivers that are dialled with TLS, in place of the listener's files
};

struct Limits {
  std::size_t header_bytes = 64 << 10;
  std::size_t body_bytes = 64 << 20;  // of one call, after decompression too
  std::size_t nesting = 100;
  std::size_t connections = 50'000;
  std::size_t http2_streams = 256;                                    // at once, on one connection
  std::size_t http2_resets = 1000;                                    // in a burst, on one connection
  std::chrono::milliseconds request_time = std::chrono::seconds(30);  // to send one request
  std::size_t queued_calls = 100'000;                                 // for one framework
  std::size_t queued_bytes = 64 << 20;                                // for one slow reader
  std::size_t record_bytes = 1 << 30;                                 // of one event from the master
};

struct HighAvailability {
  ZooKeeperAddress zookeeper;
  std::chrono::milliseconds session_timeout = std::chrono::seconds(10);
};

struct Config {
  MasterConfig master;
  std::vector<ListenerConfig> listeners{ListenerConfig{}};  // never empty; names are distinct
  AdminConfig admin;
  std::string credentials_file;
  DriversConfig drivers;
  std::chrono::milliseconds failover_grace = std::chrono::hours(24);
  // A framework that stays away this long, while it could be served, has left.
  std::chrono::milliseconds absence_timeout = std::chrono::minutes(5);
  Limits limits;
  std::optional<HighAvailability> high_availability;
  std::string state_dir;
  std::string decision_log;
  std::string log_level = "info";  // debug, info, warning or error, all of which spdlog knows
};

// Relative paths in `text` start from the folder of `file`.
[[nodiscard]] Loaded<Config> parse_config(std::string_view text, const std::string& file);

}  // namespace mpp::config
