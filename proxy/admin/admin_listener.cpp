#include "proxy/admin/admin_listener.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "policy/text/words.h"
#include "proxy/accounts/account_keeper.h"
#include "proxy/admin/api.h"
#include "proxy/net/host_name.h"
#include "proxy/orders/order_keeper.h"

namespace mpp {
namespace {

constexpr std::pair<std::string_view, std::string_view> kPageFiles[] = {
#include "page_files.inc"
};

// Only an order has a body, and requests here must not use up the file descriptors that frameworks need.
http::Limits admin_limits(http::Limits limits) {
  limits.body_bytes = 16 << 10;
  limits.connections = std::min<std::size_t>(limits.connections, 512);
  return limits;
}

bool path_fits(std::string_view pattern, std::string_view asked) {
  return pattern.ends_with('*') ? asked.starts_with(pattern.substr(0, pattern.size() - 1)) : asked == pattern;
}

http::Response readiness(const ProxyCondition& condition) {
  if (condition.ready) return http::text_response(200, "ready\n");
  if (!condition.active) return http::text_response(503, "this proxy is a standby\n");
  return http::text_response(503, condition.master_up ? "starting\n" : "no leading master answers\n");
}

}  // namespace

AdminListener::AdminListener(net::Loop& loop, const config::Config& config, Metrics& metrics,
                             const Journal& journal)
    : inquiries_(loop, metrics, journal.recent()),
      gate_(loop, config),
      routes_(routes(metrics.condition())),
      http_(
          loop, admin_limits(config.limits),
          [this](http::Request&& request, const http::ExchangePtr& exchange) {
            receive({std::move(request), exchange});
          },
          [&metrics](std::string_view word) { metrics.count_limit(word); }) {
  const config::AdminConfig& admin = config.admin;
  // Optional, since probes and scrapers need no certificate.
  const auto tls = admin.tls
                       ? net::TlsContext::server(*admin.tls, net::TlsContext::ClientCertificate::kOptional)
                       : nullptr;
  address_ = http_.listen(admin.address, tls, "admin");
  gate_.set_on_loopback(address_.is_loopback());
  spdlog::info("the status page and metrics are at {}://{}/", tls ? "https" : "http", address_.text());
  const AdminAccess& access = gate_.access();
  if (!access.on_loopback && !access.token && !access.client_certificates && !access.operators) {
    spdlog::warn(
        "the admin listener is beyond loopback without admin.token_file or admin.tls.client_ca_file, so it "
        "serves only /metrics, /health and /ready");
  }
}

void AdminListener::set_active(const Active& active) {
  active_ = active;
  inquiries_.set_governor(active.governor);
}

AdminPlace AdminListener::place() const {
  const config::HostPort reached{address_.is_wildcard() ? net::host_name() : gate_.access().host,
                                 address_.port()};
  return {net::host_name(), (gate_.access().tls ? "https://" : "http://") + reached.text(),
          address_.is_loopback()};
}

std::optional<AdminPlace> AdminListener::active_proxy() const {
  return active_.governor == nullptr && find_active_ ? find_active_() : std::nullopt;
}

std::vector<AdminListener::Route> AdminListener::routes(const ProxyCondition& condition) {
  using enum Audience;
  const auto health = [](const Call& call) { call.respond(http::text_response(200, "ok\n")); };
  const auto ready = [&condition](const Call& call) { call.respond(readiness(condition)); };
  const auto status = [this](const Call& call) {
    const auto other = active_proxy();
    inquiries_.status(call, !other ? "" : other->host + (other->url.empty() ? "" : " (" + other->url + ')'));
  };
  const auto accounts = [this](const Call& call) {
    active_.accounts->report(call.request.query, std::bind_front(&Call::respond, call));
  };
  const auto of_operator = [this](auto serve) {
    return [this, serve](const Call& call) {
      const std::string author = gate_.access().operator_of(call.request).value_or("");
      (active_.orders->*serve)(call.request, author, std::bind_front(&Call::respond, call));
    };
  };
  const std::string orders(kOrdersPath);
  std::vector<Route> all{
      {"GET", "/health", kAnybody, health},
      {"GET", "/ready", kAnybody, ready},
      // HAProxy's check sends OPTIONS unless told otherwise, and must see what GET would.
      {"OPTIONS", "/health", kAnybody, health},
      {"OPTIONS", "/ready", kAnybody, ready},
      {"GET", "/metrics", kAnybody, std::bind_front(&Inquiries::scrape, &inquiries_)},
      {"GET", "/api/status", kReaders, status},
      {"GET", std::string(kExplanationsPath), kReaders, std::bind_front(&Inquiries::explain, &inquiries_),
       503},
      {"GET", std::string(kUsagePath), kReaders, std::bind_front(&Inquiries::usage, &inquiries_), 503},
      {"GET", std::string(kAccountsPath), kReaders, accounts, 307},
      {"GET", orders, kReaders, [this](const Call& call) { call.respond(active_.orders->list()); }, 307},
      {"POST", orders, kOperators, of_operator(&OrderKeeper::give), 307},
      {"DELETE", orders + "/*", kOperators, of_operator(&OrderKeeper::lift), 307},
      {"POST", "/api/sign-in", kOperators, health}};  // only tries the credentials
  for (const auto& file : kPageFiles) {
    const std::string name(file.first), kind = name.substr(name.rfind('.') + 1);
    const auto page = [&file, type = "text/" + (kind == "js" ? "javascript" : kind) +
                                     "; charset=utf-8"](const Call& call) {
      call.respond({200, {{"Content-Type", type}}, std::string(file.second)});
    };
    all.push_back({"GET", name == "index.html" ? "/" : '/' + name, kReaders, page});
  }
  return all;
}

void AdminListener::receive(Call call) {
  const http::Request& request = call.request;
  const std::string_view method = request.method == "HEAD" ? std::string_view("GET") : request.method;
  std::string allowed;
  for (const Route& route : routes_) {
    if (!path_fits(route.path, request.path)) continue;
    if (route.method == method) {
      return gate_.admit(route.audience, std::move(call),
                         [this, &route](const Call& admitted) { follow(route, admitted); });
    }
    if (route.method != "OPTIONS")
      allowed += route.method == "GET" ? "GET, HEAD, " : std::string(route.method) + ", ";
  }
  if (allowed.empty() && method == "GET") {
    return gate_.admit(Audience::kReaders, std::move(call), [](const Call& admitted) {
      admitted.respond(
          http::text_response(404, "this is the admin listener: try /, /metrics, /health or /ready\n"));
    });
  }
  allowed = (allowed.empty() ? "GET, HEAD, " : allowed) + "OPTIONS";
  http::Response response = method == "OPTIONS"
                                ? http::Response()
                                : http::text_response(405, "this path takes only " + allowed + '\n');
  response.headers.add("Allow", allowed);
  call.respond(std::move(response));
}

void AdminListener::follow(const Route& route, const Call& call) {
  if (route.on_standby == 0 || active_.governor != nullptr) return route.serve(call);
  const std::optional<AdminPlace> other = active_proxy();
  std::string text = "this proxy is not the active one";
  if (!other) return call.respond(http::text_response(503, text + ", and knows of none\n"));
  text += ": that is on the host " + words::printable(other->host);
  if (other->url.empty())
    return call.respond(http::text_response(503, text + ", and its admin listener is on loopback there\n"));
  http::Response response = http::text_response(
      route.on_standby, text + ", and its admin listener is " + words::printable(other->url) + '\n');
  const std::string& query = call.request.query;
  response.headers.add("Location", other->url + call.request.path + (query.empty() ? "" : '?' + query));
  call.respond(std::move(response));
}

}  // namespace mpp
