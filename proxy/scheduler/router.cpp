#include "proxy/scheduler/router.h"

#include <algorithm>
#include <stdexcept>

#include "proxy/admin/api.h"
#include "proxy/driver/front_end.h"
#include "proxy/master/scheduler_api.h"
#include "proxy/net/resolver.h"
#include "proxy/scheduler/front_end.h"
#include "proxy/scheduler/public_pages.h"
#include "proxy/scheduler/read_endpoints.h"
#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

std::string_view without_slashes(std::string_view path) {
  while (path.starts_with('/')) path.remove_prefix(1);
  while (path.ends_with('/')) path.remove_suffix(1);
  return path;
}

}  // namespace

ProxyAddress resolve_advertised(const config::HostPort& name) {
  const net::Resolution found = net::resolve_now(name);
  if (found.addresses.empty())
    throw std::runtime_error("cannot advertise " + name.text() + ": " + found.error);
  // Drivers know no IPv6.
  const auto ipv4 = std::find_if(found.addresses.begin(), found.addresses.end(),
                                 [](const net::Address& address) { return !address.is_ipv6(); });
  return {name.host, (ipv4 != found.addresses.end() ? *ipv4 : found.addresses.front()).ip(), name.port};
}

std::string_view endpoint_of(std::string_view path) {
  if (path.find("/..") != std::string_view::npos) return {};
  path = without_slashes(path);
  const std::string_view actor = path.substr(0, path.find('/'));
  if (actor == "master" ||
      (actor.find('%') != std::string_view::npos && http::percent_decode(actor) == "master")) {
    path.remove_prefix(actor.size());
  }
  return without_slashes(path);
}

bool reaches(std::string_view endpoint, std::string_view name) {
  return endpoint.starts_with(name) && (endpoint.size() == name.size() || endpoint[name.size()] == '/');
}

Router::Router(net::Loop& loop, const config::Config& config, const Secrets& secrets, const Master& master,
               Metrics& metrics, OutageWatch& outages)
    : secrets_(secrets),
      master_(master),
      metrics_(metrics),
      standby_faults_(loop, metrics),
      server_(
          loop, config.limits,
          [this](http::Request&& request, http::ExchangePtr exchange) {
            route(request, std::move(exchange));
          },
          [this, &loop, &outages](std::string_view limit) {
            metrics_.count_limit(limit);
            if (http::breach::is_overload(limit)) outages.on_overload(loop.now());
          }) {
  for (const config::ListenerConfig& wanted : config.listeners) {
    Listener listener{.name = wanted.name};
    if (wanted.advertise) listener.advertised = resolve_advertised(*wanted.advertise);
    listener.bound = server_.listen(wanted.address,
                                    wanted.tls ? net::TlsContext::server(*wanted.tls) : nullptr, wanted.name);
    listeners_.push_back(std::move(listener));
  }
}

void Router::route(http::Request& request, http::ExchangePtr exchange) {
  if (const auto sender = libprocess_sender(request))
    return exchange->respond({route_driver_message(request, *sender)});
  const std::string_view endpoint = endpoint_of(request.path);
  if (reaches(endpoint, kSchedulerPath.substr(1))) return route_call(request, std::move(exchange));
  if (reaches(endpoint, "health")) return exchange->respond({200});
  if (reaches(endpoint, "version")) return exchange->respond(version(request));
  if (reaches(endpoint, "redirect")) return exchange->respond(redirect(request, ""));
  if (!routes_) {
    const std::string query = request.query.empty() ? "" : "?" + request.query;
    return exchange->respond(redirect(request, request.path + query));
  }
  if (explain_own_ && endpoint == kOwnExplanationsPath.substr(1)) {
    const Caller caller = identify_caller(request, secrets_);
    Peer user = arrival_of(request).peer;
    return explain_own_(std::move(request), caller, std::move(user), exchange);
  }
  if (routes_->reads.serve(endpoint, request, arrival_of(request).proxy, exchange)) return;
  exchange->respond(http::text_response(404, "404 Not Found. " + std::string(kAskAMaster)));
}

int Router::route_driver_message(const http::Request& request, std::string_view sender) {
  request.peer->one_way = true;
  if (routes_) return routes_->drivers.receive(request, arrival_of(request));
  standby_faults_.report("standby", wire::excerpt(sender),
                         "its message is dropped, because this proxy is a standby. Drivers need the proxies' "
                         "zk:// address");
  return 503;
}

void Router::route_call(http::Request& request, http::ExchangePtr exchange) {
  // With no secrets of its own, the proxy needs to know the caller only at SUBSCRIBE.
  const bool unchecked = !secrets_.required() && request.headers.has(kStreamIdHeader);
  const Caller caller = unchecked ? Caller() : identify_caller(request, secrets_);
  if (!caller.admitted) {
    if (request.method == "POST") metrics_.count_call(mesos::Call::UNKNOWN, 401);
    if (routes_) routes_->scheduler.note_unauthenticated(request, caller, arrival_of(request).peer);
    return exchange->respond(unauthorized());
  }
  if (!routes_) return exchange->respond(redirect(request, "/master" + std::string(kSchedulerPath)));
  routes_->scheduler.receive(
      request, caller, [&] { return arrival_of(request); }, std::move(exchange));
}

// To the active proxy, which may be this one. A master leaves the scheme out too.
http::Response Router::redirect(const http::Request& request, std::string_view path) const {
  std::optional<config::HostPort> target;
  if (!routes_) {
    if (find_active_) target = find_active_(request.peer->listener);
  } else if (master_.up()) {
    const ProxyAddress proxy = arrival_of(request).proxy;
    target = {proxy.hostname, proxy.port};
    // Through NAT or a tunnel, only the client knows how it got here.
    const auto dialled = config::parse_host_port(request.headers.get("Host"));
    if (!listener_of(request).advertised && dialled.index() == 0) target = std::get<0>(dialled);
  }
  if (!target) return http::text_response(503, std::string(kNoLeaderText));
  return {307, {{"Location", "//" + target->text() + std::string(path.starts_with('/') ? path : "")}}};
}

http::Response Router::version(const http::Request& request) const {
  if (master_.version_json().empty()) return http::text_response(503, std::string(kNoLeaderText));
  return page_response(master_.version_json(), request.query);
}

const Router::Listener& Router::listener_of(const http::Request& request) const {
  return *std::find_if(listeners_.begin(), listeners_.end(),
                       [&](const Listener& listener) { return listener.name == request.peer->listener; });
}

Arrival Router::arrival_of(const http::Request& request) const {
  const http::Peer& peer = *request.peer;
  Arrival arrival;
  arrival.peer.set_source(peer.address.ip());
  arrival.peer.set_listener(peer.listener);
  for (const std::string& name : peer.certificate_names) arrival.peer.add_certificate(name);
  const std::string local = peer.local.ip();
  arrival.proxy = listener_of(request).advertised.value_or(ProxyAddress{local, local, peer.local.port()});
  return arrival;
}

}  // namespace mpp
