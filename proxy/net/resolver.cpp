#include "proxy/net/resolver.h"

#include <netdb.h>

#include <system_error>
#include <thread>

namespace mpp::net {

Resolution resolve_now(const HostPort& name) {
  if (const auto address = Address::parse(name.host, name.port)) return {{*address}, ""};
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int status = getaddrinfo(name.host.c_str(), nullptr, &hints, &first);
  if (status != 0) return {{}, std::string("cannot resolve the name: ") + gai_strerror(status)};
  const Handle<addrinfo, freeaddrinfo> list(first);
  Resolution resolution;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    resolution.addresses.push_back(Address(*entry->ai_addr).with_port(name.port));
  }
  return resolution;
}

Resolver::Lookup Resolver::resolve(const HostPort& name, Callback done) {
  auto lookup = std::make_shared<Callback>(std::move(done));
  auto& waiters = waiting_[name.text()];
  waiters.push_back(lookup);
  if (waiters.size() == 1) start(name);
  return lookup;
}

void Resolver::start(const HostPort& name) {
  if (Address::parse(name.host)) return loop_.defer([this, name] { complete(name, resolve_now(name)); });
  // Detached, because getaddrinfo cannot be cancelled and must not hold up an exit.
  try {
    std::thread([this, name, post = loop_.poster()] {
      post([this, name, resolution = resolve_now(name)] { complete(name, resolution); });
    }).detach();
  } catch (const std::system_error& error) {
    loop_.defer([this, name, why = "cannot start a lookup: " + error.code().message()] {
      complete(name, {{}, why});
    });
  }
}

void Resolver::complete(const HostPort& name, const Resolution& resolution) {
  const auto waiters = waiting_.extract(name.text());
  for (const auto& waiter : waiters.mapped()) {
    if (const Lookup callback = waiter.lock()) (*callback)(resolution);
  }
}

}  // namespace mpp::net
