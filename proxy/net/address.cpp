#include "proxy/net/address.h"

#include <arpa/inet.h>

#include <charconv>
#include <cstring>

#include "policy/rules/network.h"

namespace mpp::net {

Address::Address(const sockaddr& address) {
  if (address.sa_family == AF_INET) std::memcpy(&storage_, &address, sizeof(sockaddr_in));
  if (address.sa_family != AF_INET6) return;
  const auto& v6 = reinterpret_cast<const sockaddr_in6&>(address);
  if (IN6_IS_ADDR_V4MAPPED(&v6.sin6_addr)) {
    storage_.v4.sin_port = v6.sin6_port;
    std::memcpy(&storage_.v4.sin_addr, &v6.sin6_addr.s6_addr[12], sizeof(in_addr));
  } else {
    storage_.v6 = v6;
  }
}

std::optional<Address> Address::parse(std::string_view ip, std::uint16_t port) {
  const auto bytes = parse_ip(ip);
  if (!bytes || ip.find('%') != std::string_view::npos) return std::nullopt;
  sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  std::memcpy(&v6.sin6_addr, bytes->data(), bytes->size());
  return Address(reinterpret_cast<const sockaddr&>(v6));
}

Address Address::local_of(int socket) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto& address = reinterpret_cast<sockaddr&>(storage);
  return getsockname(socket, &address, &size) == 0 ? Address(address) : Address();
}

std::string Address::ip() const {
  char text[INET6_ADDRSTRLEN] = "";
  if (is_ipv6()) return inet_ntop(AF_INET6, bytes().data(), text, sizeof text);
  // Each message of a driver needs several of these, and inet_ntop makes them with sprintf.
  char* end = text;
  for (const unsigned char byte : bytes()) {
    end = std::to_chars(end, end + 3, byte).ptr;
    *end++ = '.';
  }
  return {text, end - 1};
}

std::uint16_t Address::port() const {
  return ntohs(is_ipv6() ? storage_.v6.sin6_port : storage_.v4.sin_port);
}

Address Address::with_port(std::uint16_t port) const {
  Address copy = *this;
  (is_ipv6() ? copy.storage_.v6.sin6_port : copy.storage_.v4.sin_port) = htons(port);
  return copy;
}

std::string_view Address::bytes() const {
  if (is_ipv6()) return {reinterpret_cast<const char*>(&storage_.v6.sin6_addr), sizeof(in6_addr)};
  return {reinterpret_cast<const char*>(&storage_.v4.sin_addr), sizeof(in_addr)};
}

bool Address::is_loopback() const {
  return is_ipv6() ? IN6_IS_ADDR_LOOPBACK(&storage_.v6.sin6_addr) : bytes().front() == IN_LOOPBACKNET;
}

bool Address::is_wildcard() const { return bytes().find_first_not_of('\0') == std::string_view::npos; }

}  // namespace mpp::net
