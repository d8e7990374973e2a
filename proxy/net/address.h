#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "config/address.h"

namespace mpp::net {

using config::HostPort;  // a name or an IP address, and a port; see config::parse_host_port

// An IP address and a port. An IPv4 address mapped into IPv6 is kept as plain IPv4.
class Address {
 public:
  Address() = default;  // 0.0.0.0:0
  explicit Address(const sockaddr& address);

  // Nothing unless `ip` is a numeric address. IPv6 has no brackets.
  [[nodiscard]] static std::optional<Address> parse(std::string_view ip, std::uint16_t port = 0);
  [[nodiscard]] static Address local_of(int socket);

  [[nodiscard]] std::string ip() const;
  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] Address with_port(std::uint16_t port) const;
  [[nodiscard]] HostPort host_port() const { return {ip(), port()}; }
  // As "10.0.0.1:5050" or "[::1]:5050".
  [[nodiscard]] std::string text() const { return host_port().text(); }
  // The IP address in network order: 4 bytes or 16.
  [[nodiscard]] std::string_view bytes() const;

  [[nodiscard]] bool is_ipv6() const { return storage_.v4.sin_family == AF_INET6; }
  [[nodiscard]] bool is_loopback() const;
  [[nodiscard]] bool is_wildcard() const;

  [[nodiscard]] const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&storage_); }
  [[nodiscard]] socklen_t raw_size() const { return is_ipv6() ? sizeof storage_.v6 : sizeof storage_.v4; }

  bool operator==(const Address& other) const { return port() == other.port() && bytes() == other.bytes(); }

 private:
  union {
    sockaddr_in v4;
    sockaddr_in6 v6;
  } storage_{.v4 = {.sin_family = AF_INET}};
};

}  // namespace mpp::net
