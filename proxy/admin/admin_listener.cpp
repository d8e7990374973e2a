#include "proxy/admin/admin_listener.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "policy/text/words.h"
#include "proxy/accounts/account_keeper.h"
#include "proxy/admin/api.h"
#include "proxy/admin/gate.h"
#include "proxy/admin/inquiries.h"
#include "proxy/admin/order_routes.h"
#include "proxy/admin/page_files.h"
#include "proxy/admin/status.h"
#include "proxy/admin/surveys.h"
#include "proxy/http/server.h"
#include "proxy/net/host_name.h"
#include "proxy/net/lag_watch.h"

namespace mpp {
namespace {

// Only an order has a body, and requests here must not use up the file descriptors that frameworks need.
http::Limits admin_limits(http::Limits limits) {
  limits.body_bytes = 16 << 10;
  limits.connections = std::min<std::size_t>(limits.connections, 512);
  return limits;
}

}  // namespace

class AdminListener::Server {
 public:
  Server(net::Loop& loop, const config::Config& config, Metrics& metrics, const Journal& journal)
      : loop_(loop),
        metrics_(metrics),
        recent_(journal.recent()),
        inquiries_(loop, metrics.condition(), recent_),
        gate_(loop, config),
        http_(
            loop, admin_limits(config.limits),
            [this](http::Request&& request, const http::ExchangePtr& exchange) {
              receive({std::move(request), exchange});
            },
            [this](std::string_view word) { metrics_.count_limit(word); }) {
    for (const PageFile& file : page_files())
      routes_.push_back({"GET", std::string(file.path), Audience::kReaders, &Server::page});
    const config::AdminConfig& admin = config.admin;
    // Optional, since probes and scrapers need no certificate.
    if (admin.tls) tls_ = net::TlsContext::server(*admin.tls, net::TlsContext::ClientCertificate::kOptional);
    address_ = http_.listen(admin.address, tls_, "admin");
    gate_.set_on_loopback(address_.is_loopback());
    spdlog::info("the status page and metrics are at {}://{}/", tls_ ? "https" : "http", address_.text());
    const AdminAccess& access = gate_.access();
    if (!access.on_loopback && access.token.empty() && !access.client_certificates && !access.operators) {
      spdlog::warn(
          "the admin listener is beyond loopback without admin.token_file or admin.tls.client_ca_file, so it "
          "serves only /metrics, /health and /ready");
    }
  }

  void set_active(const Active& active) {
    active_ = active;
    surveys_.set_governor(active.governor);
  }
  void set_find_active(FindActive find) { find_active_ = std::move(find); }
  [[nodiscard]] AdminPlace place() const {
    const config::HostPort reached{address_.is_wildcard() ? net::host_name() : gate_.access().host,
                                   address_.port()};
    return {net::host_name(), (tls_ ? "https://" : "http://") + reached.text(), address_.is_loopback()};
  }
  [[nodiscard]] AdminGate& gate() { return gate_; }
  void reload_tls() {
    if (tls_) tls_->reload();
  }

  void explain_own(http::Request request, const Caller& caller, Peer user,
                   const http::ExchangePtr& exchange) {
    std::string().swap(request.body);
    const auto answer_user = [this, request = std::move(request), caller, user = std::move(user),
                              exchange](FunnelsAhead* funnels) {
      const http::Response response =
          inquiries_.explain_own(active_.governor, request, caller, user, funnels);
      if (funnels == nullptr || !funnels->uncounted()) exchange->respond(response);
    };
    surveys_.explain(answer_user, exchange);
  }

 private:
  using Call = AdminGate::Call;
  struct Route {
    std::string_view method;  // GET serves HEAD too
    std::string path;         // a final * stands for a name
    Audience audience;
    void (Server::*serve)(const Call&);
    int on_standby = 0;  // the status with which a standby names the active proxy; 0 if it serves this itself

    [[nodiscard]] bool has_path(std::string_view asked) const {
      if (!path.ends_with('*')) return asked == path;
      return asked.starts_with(std::string_view(path).substr(0, path.size() - 1));
    }
  };

  std::vector<Route> routes_{
      {"GET", "/health", Audience::kAnybody, &Server::health},
      {"GET", "/ready", Audience::kAnybody, &Server::readiness},
      // HAProxy's check sends OPTIONS unless told otherwise, and must see what GET would.
      {"OPTIONS", "/health", Audience::kAnybody, &Server::health},
      {"OPTIONS", "/ready", Audience::kAnybody, &Server::readiness},
      {"GET", "/metrics", Audience::kAnybody, &Server::scrape},
      {"GET", "/api/status", Audience::kReaders, &Server::status},
      {"GET", std::string(kExplanationsPath), Audience::kReaders, &Server::explain, 503},
      {"GET", std::string(kUsagePath), Audience::kReaders, &Server::usage, 503},
      {"GET", std::string(kAccountsPath), Audience::kReaders, &Server::accounts, 307},
      {"GET", std::string(kOrdersPath), Audience::kReaders, &Server::orders, 307},
      {"POST", std::string(kOrdersPath), Audience::kOperators, &Server::give, 307},
      {"DELETE", std::string(kOrdersPath) + "/*", Audience::kOperators, &Server::lift, 307},
      {"POST", "/api/sign-in", Audience::kOperators, &Server::health}};  // only tries the credentials

  void receive(Call call) {
    const http::Request& request = call.request;
    const std::string_view method = request.method == "HEAD" ? std::string_view("GET") : request.method;
    std::string allowed;
    for (const Route& route : routes_) {
      if (!route.has_path(request.path)) continue;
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

  void follow(const Route& route, const Call& call) {
    if (route.on_standby == 0 || active_.governor != nullptr) return (this->*route.serve)(call);
    const std::optional<AdminPlace> other = find_active_ ? find_active_() : std::nullopt;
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

  void health(const Call& call) { call.respond(http::text_response(200, "ok\n")); }

  void readiness(const Call& call) {
    const ProxyCondition& condition = metrics_.condition();
    call.respond(condition.ready       ? http::text_response(200, "ready\n")
                 : !condition.active   ? http::text_response(503, "this proxy is a standby\n")
                 : condition.master_up ? http::text_response(503, "starting\n")
                                       : http::text_response(503, "no leading master answers\n"));
  }

  void page(const Call& call) {
    const PageFile& file = *std::ranges::find(page_files(), call.request.path, &PageFile::path);
    call.respond({200, {{"Content-Type", file.type()}}, std::string(file.text)});
  }

  // These three rest on a look at every agent, and wait for it.

  void scrape(const Call& call) {
    surveys_.await([this, call](FunnelsAhead* /*funnels*/) {
      call.respond({200,
                    {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
                    metrics_.scrape(active_.governor, loop_.now())});
    });
  }

  void status(const Call& call) {
    surveys_.await([this, call](FunnelsAhead* /*funnels*/) {
      const std::string filter = http::query_parameter(call.request.query, "filter").value_or("");
      report::Status report =
          status_report(metrics_.condition(), active_.governor, recent_, filter, loop_.now());
      if (const auto other = active_.governor == nullptr && find_active_ ? find_active_() : std::nullopt)
        report.set_active_proxy(other->host + (other->url.empty() ? "" : " (" + other->url + ')'));
      call.respond(report_response(report));
    });
  }

  void explain(const Call& call) {
    const auto answer = [this, call](FunnelsAhead* funnels) {
      http::Response response = inquiries_.explain(active_.governor, call.request, funnels);
      if (funnels == nullptr || !funnels->uncounted()) call.respond(std::move(response));
    };
    surveys_.explain(answer, call.exchange);
  }

  void usage(const Call& call) { call.respond(inquiries_.usage(active_.governor, call.request)); }

  void accounts(const Call& call) {
    active_.accounts->report(call.request.query,
                             [call](http::Response response) { call.respond(std::move(response)); });
  }

  void orders(const Call& call) { list_orders(*active_.orders, call); }
  void give(const Call& call) { give_order(*active_.orders, author_of(call), call); }
  void lift(const Call& call) { lift_order(*active_.orders, author_of(call), call); }

  [[nodiscard]] std::string author_of(const Call& call) const {
    return gate_.access().operator_of(call.request).value_or("");
  }

  net::Loop& loop_;
  Metrics& metrics_;
  const RecentFindings& recent_;
  Inquiries inquiries_;
  Active active_;
  FindActive find_active_;
  AdminGate gate_;
  std::shared_ptr<net::TlsContext> tls_;
  net::Address address_;
  net::LagWatch lag_{loop_, [this](Duration lag) { metrics_.observe_stall(lag); }};
  Surveys surveys_{loop_, metrics_};
  http::Server http_;
};

AdminListener::AdminListener(net::Loop& loop, const config::Config& config, Metrics& metrics,
                             const Journal& journal)
    : server_(std::make_unique<Server>(loop, config, metrics, journal)) {}

AdminListener::~AdminListener() = default;

void AdminListener::set_active(const Active& active) { server_->set_active(active); }

void AdminListener::set_find_active(FindActive find) { server_->set_find_active(std::move(find)); }

void AdminListener::explain_own(http::Request request, const Caller& caller, Peer user,
                                const http::ExchangePtr& exchange) {
  server_->explain_own(std::move(request), caller, std::move(user), exchange);
}

void AdminListener::reload_token() { server_->gate().reload_token(); }

void AdminListener::reload_operators() { server_->gate().reload_operators(); }

void AdminListener::reload_tls() { server_->reload_tls(); }

AdminPlace AdminListener::place() const { return server_->place(); }

}  // namespace mpp
