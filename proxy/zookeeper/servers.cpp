#include "proxy/zookeeper/servers.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <utility>
#include <variant>

#include "policy/text/words.h"

namespace mpp {
namespace {

constexpr auto kServerLookupPeriod = std::chrono::seconds(30);

}  // namespace

ZooKeeperServers::ZooKeeperServers(net::Loop& loop, const config::ZooKeeperAddress& address,
                                   net::Task on_lookup)
    : loop_(loop),
      on_lookup_(std::move(on_lookup)),
      backoff_(std::chrono::seconds(1), kServerLookupPeriod),
      timer_(loop, [this] { look_up(); }),
      first_answers_(loop, on_lookup_) {
  first_answers_.start(std::chrono::seconds(2));
  for (const std::string_view server : words::split(address.servers, ','))
    servers_.push_back({std::get<config::HostPort>(config::parse_host_port(server))});
  look_up();
}

std::string ZooKeeperServers::addresses() const {
  std::vector<std::string> all;
  for (const Server& server : servers_)
    all.insert(all.end(), server.addresses.begin(), server.addresses.end());
  return words::join(all, ",");
}

void ZooKeeperServers::look_up() {
  for (Server& server : servers_) {
    server.lookup = loop_.resolver().resolve(
        server.name, [this, &server](const net::Resolution& resolution) { on_resolved(server, resolution); });
  }
  timer_.start(kServerLookupPeriod);
}

void ZooKeeperServers::on_resolved(Server& server, const net::Resolution& resolution) {
  server.lookup.reset();
  const auto awaited = [](const Server& other) { return other.lookup != nullptr; };
  if (std::ranges::none_of(servers_, awaited)) first_answers_.stop();
  if (resolution.addresses.empty()) {
    if (!std::exchange(server.failing, true))
      spdlog::warn("ZooKeeper server {}: {}", server.name.text(), resolution.error);
    timer_.start(backoff_.next());
    return on_lookup_();
  }
  server.failing = false;
  std::vector<std::string> found;
  found.reserve(resolution.addresses.size());
  // The client takes the text after the last colon for the port, and knows no brackets.
  for (const net::Address& address : resolution.addresses)
    found.push_back(address.ip() + ":" + std::to_string(address.port()));
  std::ranges::sort(found);
  if (std::exchange(server.addresses, found) != found) on_lookup_();
}

}  // namespace mpp
