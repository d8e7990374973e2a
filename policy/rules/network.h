#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

namespace mpp {

// An IPv4 address is held as its IPv4-mapped IPv6 form, so both spellings are one address.
using IpAddress = std::array<std::uint8_t, 16>;

// A zone, as in "fe80::1%eth0", is ignored.
[[nodiscard]] std::optional<IpAddress> parse_ip(std::string_view text);

// A CIDR block.
struct Network {
  IpAddress base{};
  int bits = 128;    // of the IPv6 form
  std::string text;  // as written

  [[nodiscard]] bool contains(const IpAddress& address) const;
  // False for text that is no IP address.
  [[nodiscard]] bool contains(std::string_view address) const;
  [[nodiscard]] bool contains(const Network& other) const {
    return bits <= other.bits && contains(other.base);
  }
};

// "10.0.0.0/8", "fd00::/8" or one address; or what is wrong with the text.
[[nodiscard]] std::variant<Network, std::string> parse_network(std::string_view text);

}  // namespace mpp
