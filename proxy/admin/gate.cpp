#include "proxy/admin/gate.h"

#include <spdlog/spdlog.h>

#include "config/problem.h"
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
    : loop_(loop), token_file_(config.admin.token_file), operators_file_(config.admin.operators_file) {
  const config::AdminConfig& admin = config.admin;
  access_.host = admin.address.host;
  access_.tls = admin.tls.has_value();
  access_.client_certificates = admin.tls && !admin.tls->client_ca_file.empty();
  access_.advertised = {net::host_name()};
  for (const config::ListenerConfig& listener : config.listeners) {
    if (listener.advertise) access_.advertised.push_back(listener.advertise->host);
  }
  if (!token_file_.empty()) access_.token = config::or_throw(load_token(token_file_));
  if (!operators_file_.empty())
    access_.operators = Secrets(config::or_throw(load_operators(operators_file_)), std::nullopt);
}

// To delete the file is a way to withdraw every secret, and an edit with a typo may be meant to withdraw one.
void AdminGate::reload() {
  if (!token_file_.empty()) {
    const auto token = load_token(token_file_);
    access_.token = token ? *token : "";
    if (!token) spdlog::error("no token is taken until admin.token_file is mended: {}", token.error());
  }
  if (operators_file_.empty()) return;
  const auto loaded = load_operators(operators_file_);
  access_.operators = Secrets(loaded ? *loaded : Credentials(), std::nullopt);
  access_.operators_unreadable = !loaded;
  if (!loaded)
    spdlog::error("nobody is an operator until admin.operators_file is mended: {}", loaded.error());
}

void AdminGate::admit(Audience audience, Call call, Handler handler) {
  const bool is_guess = access_.tests_secret(audience, call.request);
  const Duration delay = is_guess ? brake_.delay(call.request.peer->address, loop_.now()) : Duration();
  if (delay == Duration()) return judge({audience, std::move(call), std::move(handler), is_guess});
  if (may_wait(call.request))
    return judge_after(delay, {audience, std::move(call), std::move(handler), is_guess});
  call.respond(http::text_response(
      429, "wrong secrets have come from this address, so a connection must await each answer\n"));
}

// A connection tries one secret at a time, so the limit of connections bounds the rate of guesses. A browser
// asks for several files at once, with the same secret.
bool AdminGate::may_wait(const http::Request& request) const {
  constexpr std::ptrdiff_t kMostAtOnce = 16;
  const auto [first, last] = delayed_.equal_range(request.peer.get());
  return first == last ||
         (std::distance(first, last) < kMostAtOnce &&
          first->second.call.request.headers.get("Authorization") == request.headers.get("Authorization"));
}

void AdminGate::judge_after(Duration delay, Attempt attempt) {
  const http::Peer* connection = attempt.call.request.peer.get();
  const auto entry = delayed_.emplace(connection, std::move(attempt));
  // If the client leaves meanwhile, its request is dropped: no order is given, and no secret is tested.
  entry->second.call.exchange->on_close([this, entry] { delayed_.erase(entry); });
  entry->second.timer = std::make_unique<net::Timer>(loop_, [this, entry] {
    if (!entry->second.call.exchange->is_open()) return;  // on_close is about to be called
    Attempt due = std::move(entry->second);
    delayed_.erase(entry);
    due.call.exchange->on_close(nullptr);
    net::contain([&] { judge(std::move(due)); });
  });
  entry->second.timer->start(delay);
}

void AdminGate::judge(Attempt attempt) {
  const net::Address source = attempt.call.request.peer->address;
  auto refusal = access_.refusal(attempt.audience, attempt.call.request);
  if (!refusal) return attempt.handler(std::move(attempt.call));
  if (attempt.is_guess) brake_.note_wrong_secret(source, loop_.now());
  if (attempt.is_guess && loop_.now() >= next_warning_) {
    next_warning_ = loop_.now() + std::chrono::seconds(10);
    spdlog::warn("the admin listener got wrong credentials from {}; no more are logged for 10 seconds",
                 source.ip());
  }
  attempt.call.respond(std::move(*refusal));
}

}  // namespace mpp
