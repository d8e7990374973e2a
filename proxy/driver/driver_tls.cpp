#include "proxy/driver/driver_tls.h"

#include <algorithm>

namespace mpp {
namespace {

// Like a master, it has one identity and one authority for both directions, unless `drivers.tls` differs.
config::ClientTls driver_tls_files(const config::Config& config, const config::ListenerConfig& listener) {
  config::ClientTls files = config.drivers.tls.value_or(config::ClientTls());
  if (!listener.tls) return files;
  if (files.ca_file.empty()) files.ca_file = listener.tls->client_ca_file;
  if (files.certificate_file.empty()) {
    files.certificate_file = listener.tls->certificate_file;
    files.key_file = listener.tls->key_file;
  }
  return files;
}

}  // namespace

DriverTls::DriverTls(const config::Config& config) : first_listener_(config.listeners.front().name) {
  // `drivers.tls` with no listener that has TLS: something in front of the proxy ends the drivers' TLS.
  const bool ended_in_front =
      config.drivers.tls && std::none_of(config.listeners.begin(), config.listeners.end(),
                                         [](const auto& listener) { return listener.tls.has_value(); });
  for (const config::ListenerConfig& listener : config.listeners) {
    const bool with_tls = listener.driver_tls.value_or(listener.tls || ended_in_front);
    contexts_[listener.name] =
        with_tls ? net::TlsContext::libprocess_client(driver_tls_files(config, listener)) : nullptr;
  }
}

std::shared_ptr<const net::TlsContext> DriverTls::for_listener(const std::string& name) const {
  return contexts_.at(contexts_.contains(name) ? name : first_listener_);
}

}  // namespace mpp
