#include "proxy/http/server.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>

#include "proxy/http/http1_writer.h"
#include "proxy/http/server_connection.h"

namespace mpp::http {
namespace {

// Connections over the limit that are kept long enough to hear why. Any more are just closed.
constexpr std::size_t kMostSurplus = 64;
constexpr auto kSurplusPatience = std::chrono::seconds(2);
constexpr std::string_view kUnreadBreach = "queued_bytes";

std::string overloaded_answer(std::string text) {
  Response response = text_response(503, std::move(text));
  response.headers.add("Retry-After", "1");
  std::string bytes;
  append_response(bytes, response, {.keep_alive = false});
  return bytes;
}

// For a socket that must be closed at once. Unread input would turn that into a reset.
void refuse_in_passing(const net::Fd& socket, std::string text) {
  std::array<char, 16 << 10> unread;
  recv(socket.get(), unread.data(), unread.size(), 0);
  const std::string bytes = overloaded_answer(std::move(text));
  send(socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
}

std::string too_many_connections(const Limits& limits) {
  return "The limit of " + std::to_string(limits.connections) + " connections is reached\n";
}

}  // namespace

Server::Server(net::Loop& loop, const Limits& limits, Handler handler, OnBreach on_breach)
    : core_(std::make_unique<ServerCore>(loop, limits, std::move(handler), std::move(on_breach))) {}

Server::~Server() = default;

net::Address Server::listen(const net::HostPort& address, const std::shared_ptr<const net::TlsContext>& tls,
                            std::string name) {
  ServerCore& core = *core_;
  const auto on_accept = [&core, tls, name = std::move(name)](net::Fd socket, const net::Address& from) {
    Peer peer{from, net::Address::local_of(socket.get()), name, tls != nullptr, {}};
    core.accept(std::move(socket), std::move(peer), tls.get());
  };
  const auto on_exhausted = [&core, plain = !tls](const net::Fd& socket) {
    if (plain) refuse_in_passing(socket, "The proxy is out of file descriptors\n");
    core.report(breach::kFileDescriptors);
  };
  return core.listeners.emplace_back(core.loop, address, on_accept, on_exhausted).address();
}

void Server::stop_accepting() {
  for (net::Listener& listener : core_->listeners) listener.stop_accepting();
}

bool Server::end_one_way_connections() {
  bool none = true;
  for (const auto& [key, client] : core_->accepted) {
    if (!client->peer().one_way) continue;
    client->stream().end_output();
    none = false;
  }
  return none;
}

std::size_t Server::connections() const { return core_->accepted.size() - core_->surplus; }

ServerCore::ServerCore(net::Loop& event_loop, const Limits& chosen, Server::Handler on_request,
                       Server::OnBreach on_breach)
    : loop(event_loop), limits(chosen), handler(std::move(on_request)), on_breach_(std::move(on_breach)) {}

ServerCore::~ServerCore() {
  while (!accepted.empty()) accepted.begin()->second->close(Loss::kServerEnded);
}

void ServerCore::accept(net::Fd socket, Peer peer, const net::TlsContext* tls) {
  const bool over = !has_room_for(peer.address.ip());
  if (over) {
    report(breach::kConnections);
    if (surplus >= kMostSurplus) {
      if (tls == nullptr) refuse_in_passing(socket, too_many_connections(limits));
      return;
    }
    ++surplus;
  } else {
    ++by_host[peer.address.ip()];
  }
  auto client = std::make_shared<Accepted>(*this, std::move(socket), std::move(peer), tls, over);
  accepted.emplace(client.get(), client);
}

// The last tenth is kept from a host that holds more than half, so that it cannot shut the others out.
bool ServerCore::has_room_for(const std::string& host) const {
  const auto held = by_host.find(host);
  const bool greedy = held != by_host.end() && held->second > limits.connections / 2;
  return accepted.size() - surplus < limits.connections - (greedy ? limits.connections / 10 : 0);
}

void ServerCore::report(std::string_view word) {
  if (on_breach_) on_breach_(word);
}

bool ServerCore::refuses_answer(std::size_t queued_bytes) {
  if (queued_bytes <= limits.queued_bytes) return false;
  report(kUnreadBreach);
  return true;
}

Accepted::Accepted(ServerCore& core, net::Fd socket, Peer peer, const net::TlsContext* tls, bool surplus)
    : core_(core),
      peer_(std::make_shared<Peer>(std::move(peer))),
      stream_(core.loop, std::move(socket), tls, *this),
      deadline_(core.loop, [this] { on_deadline(); }),
      surplus_(surplus) {
  deadline_.start(core.limits.request_time);
  if (surplus) refuse_surplus();
}

void Accepted::refuse_surplus() {
  stream_.write(overloaded_answer(too_many_connections(core_.limits)));
  finish();
  deadline_.start(kSurplusPatience);
}

void Accepted::on_open() {
  handshake_done_ = true;
  peer_->certificate_names = net::certificate_names(*stream_.tls());
}

void Accepted::on_data(std::string_view bytes) {
  if (connection_) return connection_->receive(bytes);
  // HTTP/2 starts so whether ALPN chose it or not, and PRI is reserved for it.
  constexpr std::string_view kHttp2Start = "PRI ";
  if (first_bytes_.empty()) deadline_.start(core_.limits.request_time);
  const std::string start = first_bytes_ + std::string(bytes.substr(0, kHttp2Start.size()));
  if (start.size() < kHttp2Start.size() && kHttp2Start.starts_with(start)) {
    first_bytes_ = start;
    return;
  }
  connection_ = start.starts_with(kHttp2Start) ? serve_http2(*this) : serve_http1(*this);
  if (!first_bytes_.empty()) connection_->receive(first_bytes_);
  connection_->receive(bytes);
}

void Accepted::on_end(const std::string& error) {
  if (!error.empty() && peer_->tls && !handshake_done_ && !surplus_) {
    core_.report(breach::kTlsHandshake);
    core_.handshake_log.warn(
        fmt::format("listener {}, client {}: {}", peer_->listener, peer_->address.text(), error));
  } else if (!error.empty()) {
    spdlog::debug("connection from {} ended: {}", peer_->address.text(), error);
  }
  if (finishing_ || !connection_) return close();
  if (!stream_.is_open()) connection_->lose_client(Loss::kClientLeft);
  connection_->on_input_end();
}

void Accepted::on_unwritable() {
  if (connection_) connection_->lose_client(Loss::kClientLeft);
  proceed_soon();
}

void Accepted::on_drain() {
  if (connection_) connection_->on_drain();
}

void Accepted::on_deadline() {
  if (surplus_) return close();
  if (connection_) return connection_->on_deadline();
  if (stream_.is_open() && first_bytes_.empty() && core_.proven.contains(peer_->address.ip())) {
    return deadline_.start(core_.limits.request_time);
  }
  core_.report(breach::kRequestTime);
  close();
}

void Accepted::dispatch(Request&& request, ExchangePtr exchange) {
  if (!std::exchange(proven_, true)) ++core_.proven[peer_->address.ip()];
  request.peer = peer_;
  if (core_.inflater.concerns(request)) return core_.inflater.add(std::move(request), std::move(exchange));
  core_.hand_over(std::move(request), std::move(exchange));
}

void ServerCore::hand_over(Request&& request, ExchangePtr exchange) const {
  const net::Address from = request.peer->address;
  // One request's fault must not end the process. Unwinding drops the exchange, which answers 500.
  try {
    handler(std::move(request), std::move(exchange));
  } catch (const std::exception& error) {
    spdlog::error("a request from {} failed: {}", from.text(), error.what());
  }
}

void Accepted::proceed_soon() {
  if (!connection_ || std::exchange(proceeding_, true)) return;
  core_.loop.defer([self = shared_from_this()] {
    self->proceeding_ = false;
    if (!self->ending()) self->connection_->proceed();
  });
}

void Accepted::set_paused(bool paused) {
  if (paused == std::exchange(paused_, paused)) return;
  paused ? stream_.pause() : stream_.resume();
}

void Accepted::watch_reader() {
  if (!stall_) {
    stall_ = std::make_unique<net::StallWatch>(
        core_.loop, core_.limits.request_time, [this] { return connection_->unread_bytes(); },
        [this] {
          core_.report(kUnreadBreach);
          close(Loss::kExpelled);
        });
  }
  stall_->start();
}

void Accepted::finish() {
  if (!stream_.is_open() && !surplus_) return close();
  finishing_ = true;
  deadline_.stop();
  stream_.finish();
}

void Accepted::close(Loss loss) {
  if (std::exchange(closed_, true)) return;
  if (connection_) connection_->lose_client(loss);
  stream_.close();
  stall_.reset();
  deadline_.stop();
  const auto count_down = [this](auto& hosts) {
    const auto host = hosts.find(peer_->address.ip());
    if (--host->second == 0) hosts.erase(host);
  };
  if (surplus_) --core_.surplus;
  if (!surplus_) count_down(core_.by_host);
  if (proven_) count_down(core_.proven);
  core_.loop.defer([retired = shared_from_this()] {});
  core_.accepted.erase(this);
}

}  // namespace mpp::http
