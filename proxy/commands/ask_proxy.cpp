#include "proxy/commands/ask_proxy.h"

#include <spdlog/spdlog.h>

#include <stdexcept>

#include "config/file.h"
#include "config/problem.h"
#include "policy/text/words.h"
#include "proxy/admin/api.h"
#include "proxy/files/secrets.h"
#include "proxy/http/client.h"
#include "proxy/master/master.h"
#include "proxy/master/probe.h"
#include "proxy/net/tls.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

constexpr std::chrono::seconds kAnswerTime{30};

net::Endpoint admin_endpoint(const config::AdminConfig& admin) {
  net::Endpoint endpoint{.address = admin.address};
  // The server's own config may be given, and that says where it listens, not where to reach it.
  if (const auto ip = net::Address::parse(admin.address.host); ip && ip->is_wildcard()) {
    endpoint.address.host = ip->is_ipv6() ? "::1" : "127.0.0.1";
  }
  if (admin.client_tls) {
    endpoint.tls = net::TlsContext::client(*admin.client_tls);
  } else if (admin.tls) {
    endpoint.tls = net::TlsContext::client({.ca_file = admin.tls->certificate_file});
  }
  return endpoint;
}

void add_login(const Options& options, http::Request& request) {
  if (options.secret_file.empty()) return;
  const std::string text = config::plain_text(config::or_throw(config::read_file(options.secret_file)));
  request.headers.set("Authorization",
                      basic_authorization({options.principal, std::string(words::trim(text))}));
}

// `expected` names the kind of listener.
std::string read_answer(const http::Response& response, const std::string& where, const std::string& expected,
                        google::protobuf::Message& answer) {
  if (response.status / 100 != 2) {
    const std::string said = words::printable(words::trim(std::string_view(response.body).substr(0, 4096)));
    if (response.headers.has(kNoMatchHeader)) throw std::runtime_error(said);
    throw std::runtime_error(where + " answered " + std::to_string(response.status) + ": " + said +
                             (response.status == 404   ? "\nIs it " + expected + '?'
                              : response.status == 401 ? "\nGive --principal and --secret-file."
                                                       : ""));
  }
  if (wire::decode(response.body, wire::Encoding::kJson, answer) || answer.ByteSizeLong() == 0)
    throw std::runtime_error(where + " is not " + expected);
  return response.body;
}

// Follows a standby to the active proxy, and leaves `endpoint` at the one that it asked last. `tls` is for an
// active proxy that has TLS where the standby has none.
http::Result ask_active_proxy(net::Endpoint& endpoint, const http::Request& request,
                              const config::ClientTls& tls) {
  http::Result result = http::fetch_now(endpoint, request, kAnswerTime);
  const bool standby = result.ok() && (result.response.status == 307 || result.response.status == 503);
  const auto active = redirect_target(result.response.headers.get("Location"), endpoint.tls != nullptr);
  if (!standby || !active) return result;
  endpoint.address = active->address;
  if (active->tls && !endpoint.tls) endpoint.tls = net::TlsContext::client(tls);
  return http::fetch_now(endpoint, request, kAnswerTime);
}

std::vector<config::MasterEndpoint> proxy_endpoints(const config::MasterConfig& proxies) {
  if (!proxies.address->uses_zookeeper()) return proxies.address->endpoints;
  spdlog::set_level(spdlog::level::off);  // the search logs what the error below says
  net::Loop loop;
  Master active(loop, *proxies.address, proxies.tls);
  loop.run_until([&] { return active.up() || active.searched_in_vain(); }, kAnswerTime);
  if (!active.up()) throw std::runtime_error("cannot find the active proxy: " + active.problem());
  return {{active.leader()->address, active.leader()->tls != nullptr}};
}

}  // namespace

std::string ask_admin_listener(const Options& options, http::Request request,
                               google::protobuf::Message& answer) {
  const config::AdminConfig& admin = options.config.admin;
  // An operator needs no token, and may have no right to read its file.
  if (options.secret_file.empty() && !admin.token_file.empty())
    request.headers.add("Authorization", "Bearer " + config::or_throw(load_token(admin.token_file)));
  add_login(options, request);
  net::Endpoint endpoint = admin_endpoint(admin);
  const http::Result result = ask_active_proxy(endpoint, request, {});
  const std::string where = endpoint.address.text();
  if (!result.ok()) {
    throw std::runtime_error("cannot ask the proxy's admin listener at " + where + ": " + result.error +
                             "\nGive its address with --admin, or the proxy's own --config.");
  }
  return read_answer(result.response, where, "the admin listener of a mesos-policy-proxy", answer);
}

std::string ask_framework_listener(const Options& options, http::Request request,
                                   google::protobuf::Message& answer) {
  const config::MasterConfig& proxies = options.config.master;
  add_login(options, request);
  std::vector<std::string> failures;
  for (const config::MasterEndpoint& proxy : proxy_endpoints(proxies)) {
    net::Endpoint endpoint{proxy.address, proxy.tls ? net::TlsContext::client(proxies.tls) : nullptr};
    const http::Result result = ask_active_proxy(endpoint, request, proxies.tls);
    const std::string where = endpoint.address.text();
    if (result.ok() && result.response.status != 503)
      return read_answer(result.response, where, "a mesos-policy-proxy's listener for frameworks", answer);
    failures.push_back(where + ": " +
                       (result.ok() ? "it is a standby, and knows no active proxy" : result.error));
  }
  throw std::runtime_error("cannot ask the proxy at " + words::join(failures, "; "));
}

}  // namespace mpp
