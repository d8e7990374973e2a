#include "proxy/admin/gate.h"

#include <spdlog/spdlog.h>

#include "config/or_throw.h"
#include "proxy/net/contain.h"
#include "proxy/net/host_name.h"

namespace mpp {

void AdminGate::Call::respond(http::Response response) const {
  response.headers.add("Cache-Control", "no-store");
  response.headers.add(
      "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; "
      "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'");
  response.headers.add("X-Content-Type-Options", "nosniff");
  exchange->respond(response);
}

AdminGate::AdminGate(net::Loop& loop, const config::Config& config)
    : loop_(loop),
      token_file_(config.admin.token_file),
      operators_file_(config.admin.operators_file),
      timer_(loop, [this] { judge_those_due(); }) {
  const config::AdminConfig& admin = config.admin;
  access_.host = admin.address.host;
  access_.tls = admin.tls.has_value();
  access_.client_certificates = admin.tls && !admin.tls->client_ca_file.empty();
  access_.advertised = {net::host_name()};
  for (const config::ListenerConfig& listener : config.listeners) {
    if (listener.advertise) access_.advertised.push_back(listener.advertise->host);
  }
  reload_token();
  reload_operators();
}

void AdminGate::reload_token() {
  if (!token_file_.empty()) access_.token = config::or_throw(load_token(token_file_));
}

void AdminGate::reload_operators() {
  if (!operators_file_.empty())
    access_.operators = Secrets(config::or_throw(load_operators(operators_file_)), std::nullopt);
}

void AdminGate::admit(Audience audience, Call call, Handler handler) {
  const bool is_guess = access_.tests_secret(audience, call.request);
  const auto wait = is_guess ? brake_.take_turn(call.request.peer->address, loop_.now()) : Duration();
  if (!wait) {
    http::Response response =
        http::text_response(429, "too many wrong secrets have come from this address\n");
    response.headers.add("Retry-After", "1");
    return call.respond(std::move(response));
  }
  Attempt attempt{audience, std::move(call), std::move(handler)};
  if (*wait == Duration()) return judge(std::move(attempt), is_guess);
  waiting_.emplace(loop_.now() + *wait, std::move(attempt));
  timer_.start(std::max(waiting_.begin()->first - loop_.now(), Duration()));
}

void AdminGate::judge_those_due() {
  while (!waiting_.empty() && waiting_.begin()->first <= loop_.now()) {
    auto due = waiting_.extract(waiting_.begin());
    // Whoever has given up meanwhile takes the order for not given.
    if (due.mapped().call.exchange->is_open()) net::contain([&] { judge(std::move(due.mapped()), true); });
  }
  if (!waiting_.empty()) timer_.start(std::max(waiting_.begin()->first - loop_.now(), Duration()));
}

void AdminGate::judge(Attempt attempt, bool is_guess) {
  const net::Address source = attempt.call.request.peer->address;
  auto refusal = access_.refusal(attempt.audience, attempt.call.request);
  if (!refusal) {
    if (is_guess) brake_.forgive(source);
    return attempt.handler(std::move(attempt.call));
  }
  if (is_guess && loop_.now() >= next_warning_) {
    next_warning_ = loop_.now() + std::chrono::seconds(10);
    spdlog::warn("the admin listener got wrong credentials from {}; no more are logged for 10 seconds",
                 source.ip());
  }
  attempt.call.respond(std::move(*refusal));
}

}  // namespace mpp
