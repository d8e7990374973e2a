#include "policy/rules/network.h"

#include <arpa/inet.h>

#include <algorithm>

#include "policy/text/words.h"

namespace mpp {
namespace {

constexpr int kMappedPrefixBits = 96;

IpAddress first_bits(IpAddress address, int bits) {
  for (std::uint8_t& byte : address) {
    byte &= static_cast<std::uint8_t>(0xff00 >> std::clamp(bits, 0, 8));
    bits -= 8;
  }
  return address;
}

}  // namespace

std::optional<IpAddress> parse_ip(std::string_view text) {
  const bool v6 = text.find(':') != std::string_view::npos;
  if (v6) text = text.substr(0, text.find('%'));
  char terminated[INET6_ADDRSTRLEN] = {};
  if (text.size() >= sizeof terminated || text.find('\0') != std::string_view::npos) return std::nullopt;
  text.copy(terminated, text.size());
  IpAddress address{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (inet_pton(v6 ? AF_INET6 : AF_INET, terminated, &address[v6 ? 0 : 12]) != 1) return std::nullopt;
  return address;
}

bool Network::contains(const IpAddress& address) const { return first_bits(address, bits) == base; }

bool Network::contains(std::string_view address) const {
  const auto parsed = parse_ip(address);
  return parsed && contains(*parsed);
}

std::variant<Network, std::string> parse_network(std::string_view text) {
  const std::size_t slash = text.find('/');
  const auto address = parse_ip(text.substr(0, slash));
  if (!address || text.find('%') != std::string_view::npos) {
    return words::quote(text) + " is not an IP address or a network such as 10.0.0.0/8";
  }
  Network network{.base = *address, .text = std::string(text)};
  if (slash == std::string_view::npos) return network;

  const int hidden = text.find(':') == std::string_view::npos ? kMappedPrefixBits : 0;
  const int bits = words::integer<int>(text.substr(slash + 1)).value_or(-1);
  if (bits < 0 || bits > 128 - hidden) {
    return "the prefix length of " + words::quote(text) + " must be from 0 to " +
           std::to_string(128 - hidden);
  }
  network.bits = hidden + bits;
  network.base = first_bits(*address, network.bits);
  return network;
}

}  // namespace mpp
