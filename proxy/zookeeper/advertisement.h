#pragma once

#include <map>
#include <optional>
#include <string>

#include "config/address.h"
#include "proxy/admin/api.h"
#include "proxy/master/proxy_address.h"

namespace mpp {

// Where frameworks reach each listener of one proxy, by the listener's name.
using ListenerAddresses = std::map<std::string, config::HostPort, std::less<>>;

// What a master would write into its znode, with a fresh id, and more keys that Mesos skips:
// "proxy_listeners" and "proxy_admin". `version` is the master's.
[[nodiscard]] std::string advertisement(const ProxyAddress& address, const ListenerAddresses& listeners,
                                        const AdminPlace& admin, const std::string& version);

struct Advertised {
  ListenerAddresses listeners;
  std::optional<AdminPlace> admin;  // nothing if a former release wrote it
};
// Nothing if no proxy wrote this.
[[nodiscard]] std::optional<Advertised> read_advertisement(const std::string& advertisement);

}  // namespace mpp
