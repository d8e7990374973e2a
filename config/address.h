#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace mpp::config {

struct HostPort {
  std::string host;  // a name or an IP address; IPv6 has no brackets
  std::uint16_t port = 0;

  // As "host:port" or "[::1]:port".
  [[nodiscard]] std::string text() const;
  bool operator==(const HostPort&) const = default;
};

struct MasterEndpoint {
  HostPort address;
  bool tls = false;  // written with https://

  bool operator==(const MasterEndpoint&) const = default;
};

// zk://[user:password@]host:port,host:port/path
struct ZooKeeperAddress {
  std::string servers;  // "host:port,host:port", as the ZooKeeper client takes them
  std::string path;     // starts with a slash, and ends with one only if it is the root
  std::string digest;   // "user:password", or empty; a secret

  // Without the digest.
  [[nodiscard]] std::string text() const;
  bool operator==(const ZooKeeperAddress&) const = default;
};

// Where the masters are: a list that is never empty, or the place where they elect their leader.
struct MasterAddress {
  std::vector<MasterEndpoint> endpoints;  // empty for zk://
  ZooKeeperAddress zookeeper;

  [[nodiscard]] bool uses_zookeeper() const { return endpoints.empty(); }
  // Fit for a log.
  [[nodiscard]] std::string text() const;
};

// Each gives the value, or what is wrong with the text. No error shows a password.

// Port 0 is allowed: a listener then takes a free one.
[[nodiscard]] std::variant<HostPort, std::string> parse_host_port(std::string_view text);
[[nodiscard]] std::variant<ZooKeeperAddress, std::string> parse_zookeeper_address(std::string_view text);
// host:port, http(s)://host:port, a comma-separated list of those, or zk://hosts/path.
[[nodiscard]] std::variant<MasterAddress, std::string> parse_master_address(std::string_view text);

inline constexpr std::string_view kFileScheme = "file://";

// As parse_master_address, and like Mesos it reads the address from the file of "file://PATH". A relative
// path starts from `folder`. Blocks.
[[nodiscard]] std::variant<MasterAddress, std::string> load_master_address(
    std::string_view text, const std::filesystem::path& folder = {});

// Whether a socket that listens on one address keeps the other from being bound.
[[nodiscard]] bool addresses_clash(const HostPort& one, const HostPort& other);

}  // namespace mpp::config
