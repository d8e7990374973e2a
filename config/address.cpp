#include "config/address.h"

#include <algorithm>
#include <cctype>

#include "config/file.h"
#include "policy/rules/network.h"
#include "policy/text/words.h"

namespace mpp::config {
namespace {

constexpr std::string_view kZooKeeperScheme = "zk://";

bool is_host_name(std::string_view host) {
  // Digits and dots alone are an address, and a resolver would read "10.1" or "010.0.0.1" as one too.
  if (host.find_first_not_of("0123456789.") == std::string_view::npos) return parse_ip(host).has_value();
  return host.size() <= 253 && host.find_first_of(".-") != 0 && host.find("..") == std::string_view::npos &&
         std::ranges::all_of(
             host, [](unsigned char c) { return std::isalnum(c) || c == '.' || c == '-' || c == '_'; });
}

std::variant<HostPort, std::string> parse_server(std::string_view text) {
  auto parsed = parse_host_port(text);
  const auto* server = std::get_if<HostPort>(&parsed);
  if (server && server->port == 0) return words::quote(text) + " needs a port from 1 to 65535";
  return parsed;
}

}  // namespace

std::string HostPort::text() const {
  return (host.find(':') == std::string::npos ? host : '[' + host + ']') + ':' + std::to_string(port);
}

std::string ZooKeeperAddress::text() const { return std::string(kZooKeeperScheme) + servers + path; }

std::string MasterAddress::text() const {
  if (uses_zookeeper()) return zookeeper.text();
  return words::join(endpoints, ",", [](const MasterEndpoint& one) {
    return (one.tls ? "https://" : "") + one.address.text();
  });
}

std::variant<HostPort, std::string> parse_host_port(std::string_view text) {
  text = words::trim(text);
  if (text.find('@') != std::string_view::npos) return "an address is host:port, with no user or password";
  if (text.find('/') != std::string_view::npos)
    return words::quote(text) + " must be host:port, with no scheme or path";
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || text.ends_with(']'))
    return words::quote(text) + " must be host:port, as in 127.0.0.1:5050";

  std::string_view host = text.substr(0, colon);
  if (host.empty()) return words::quote(text) + " has no host; 0.0.0.0 stands for every interface";
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const bool v6 = host.find(':') != std::string_view::npos;
  if (v6 && !bracketed)
    return words::quote(text) + " must be host:port; an IPv6 address goes in brackets, as in [::1]:5050";
  if (bracketed ? !v6 || !parse_ip(host) : !is_host_name(host)) {
    return words::quote(host) + " is not a host name or an IP address";
  }

  const auto port = words::integer<std::uint16_t>(text.substr(colon + 1));
  if (!port) return "the port of " + words::quote(text) + " must be a number up to 65535";
  return HostPort{std::string(host), *port};
}

std::variant<ZooKeeperAddress, std::string> parse_zookeeper_address(std::string_view text) {
  const std::string form = "a ZooKeeper address is zk://[user:password@]host:port,host:port/path";
  text = words::trim(text);
  if (!text.starts_with(kZooKeeperScheme)) return form;
  text.remove_prefix(kZooKeeperScheme.size());

  ZooKeeperAddress address;
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    address.digest = text.substr(0, at);
    if (address.digest.find(':') == std::string::npos) return form;
    text.remove_prefix(at + 1);
  }
  const std::size_t slash = std::min(text.find('/'), text.size());
  std::vector<std::string> servers;
  for (const std::string_view part : words::split(text.substr(0, slash), ',')) {
    const std::string_view server = words::trim(part);
    const bool has_port = server.find(':') != std::string_view::npos && !server.ends_with(']');
    const auto parsed = parse_server(std::string(server) + (has_port ? "" : ":2181"));
    // The text is not shown: with its @ forgotten, this part is the password.
    if (parsed.index() != 0)
      return "server " + std::to_string(servers.size() + 1) + " is not host:port; " + form;
    servers.push_back(std::get<0>(parsed).text());
  }
  address.servers = words::join(servers, ",");

  std::string_view path = text.substr(std::min(slash + 1, text.size()));
  if (path.ends_with('/')) path.remove_suffix(1);
  if (const std::size_t comma = path.find(',');
      comma != std::string_view::npos && path.find_first_of(":/", comma) != std::string_view::npos)
    return "the path comes once, after the last server; " + form;
  for (const std::string_view node : words::split(path, '/')) {
    if (!path.empty() && (node.empty() || node == "." || node == ".." || words::printable(node) != node)) {
      return words::quote(text.substr(slash)) + " is not a valid ZooKeeper path";
    }
  }
  address.path = '/' + std::string(path);
  return address;
}

std::variant<MasterAddress, std::string> parse_master_address(std::string_view text) {
  const std::string forms =
      "a master's address is host:port, http(s)://host:port, a list of those, or zk://hosts/path";
  text = words::trim(text);
  MasterAddress address;
  if (text.starts_with(kZooKeeperScheme)) {
    auto parsed = parse_zookeeper_address(text);
    if (auto* error = std::get_if<std::string>(&parsed)) return std::move(*error);
    address.zookeeper = std::move(std::get<0>(parsed));
    if (address.zookeeper.path == "/")
      return "masters elect their leader under a path, as in zk://host:2181/mesos";
    return address;
  }
  if (text.starts_with("mesos://")) return "leave out Spark's 'mesos://'; " + forms;
  if (text.starts_with("master@")) text.remove_prefix(text.find('@') + 1);  // as libprocess names it
  if (text.find('@') != std::string_view::npos) return forms + "; credentials come from files";
  for (std::string_view part : words::split(text, ',')) {
    part = words::trim(part);
    if (part.empty()) return forms;
    bool tls = false;
    if (const std::size_t end = part.find("://"); end != std::string_view::npos) {
      const std::string scheme = words::lower(part.substr(0, end));
      if (scheme != "http" && scheme != "https")
        return "unexpected " + words::quote(scheme + "://") + "; " + forms;
      tls = scheme == "https";
      part.remove_prefix(end + 3);
    }
    if (part.ends_with('/')) part.remove_suffix(1);
    auto parsed = parse_server(part);
    if (auto* error = std::get_if<std::string>(&parsed)) return std::move(*error);
    address.endpoints.push_back({std::move(std::get<0>(parsed)), tls});
  }
  return address;
}

std::variant<MasterAddress, std::string> load_master_address(std::string_view text,
                                                             const std::filesystem::path& folder) {
  if (!text.starts_with(kFileScheme)) return parse_master_address(text);
  const std::string path = folder / text.substr(kFileScheme.size());
  const Loaded<std::string> bytes = read_file(path);
  if (!bytes) return bytes.error();
  auto parsed = parse_master_address(plain_text(*bytes));
  if (auto* error = std::get_if<std::string>(&parsed)) *error = path + ": " + *error;
  return parsed;
}

bool addresses_clash(const HostPort& one, const HostPort& other) {
  const auto takes_in = [](const HostPort& wide, const HostPort& narrow) {
    return wide.host == narrow.host || (wide.host == "0.0.0.0" && narrow.host.find(':') == std::string::npos);
  };
  return one.port != 0 && one.port == other.port && (takes_in(one, other) || takes_in(other, one));
}

}  // namespace mpp::config
