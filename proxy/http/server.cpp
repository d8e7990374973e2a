#include "proxy/http/server.h"

#include <spdlog/spdlog.h>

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
    : loop_(loop), limits_(limits), handler_(std::move(handler)), on_breach_(std::move(on_breach)) {}

Server::~Server() {
  while (!accepted_.empty()) accepted_.begin()->second->close(Loss::kServerEnded);
}

net::Address Server::listen(const net::HostPort& address, const std::shared_ptr<const net::TlsContext>& tls,
                            std::string name) {
  const auto on_accept = [this, tls, name = std::move(name)](net::Fd socket, const net::Address& from) {
    Peer peer{from, net::Address::local_of(socket.get()), name, tls != nullptr, {}};
    accept(std::move(socket), std::move(peer), tls.get());
  };
  const auto on_exhausted = [this, plain = !tls](const net::Fd& socket) {
    if (plain) refuse_in_passing(socket, "The proxy is out of file descriptors\n");
    on_breach_(breach::kFileDescriptors);
  };
  return listeners_.emplace_back(loop_, address, on_accept, on_exhausted).address();
}

void Server::stop_accepting() {
  for (net::Listener& listener : listeners_) listener.stop_accepting();
}

bool Server::end_one_way_connections() {
  bool none = true;
  for (const auto& [key, client] : accepted_) {
    if (!client->peer().one_way) continue;
    client->stream().end_output();
    none = false;
  }
  return none;
}

void Server::accept(net::Fd socket, Peer peer, const net::TlsContext* tls) {
  const bool over = !has_room_for(peer.address.ip());
  if (over) {
    on_breach_(breach::kConnections);
    if (surplus_ >= kMostSurplus) {
      if (tls == nullptr) refuse_in_passing(socket, too_many_connections(limits_));
      return;
    }
    ++surplus_;
  } else {
    ++by_host_[peer.address.ip()];
  }
  auto client = std::make_shared<Accepted>(*this, std::move(socket), std::move(peer), tls, over);
  accepted_.emplace(client.get(), client);
}

// The last tenth is kept from a host that holds more than half, so that it cannot shut the others out.
bool Server::has_room_for(const std::string& host) const {
  const auto held = by_host_.find(host);
  const bool greedy = held != by_host_.end() && held->second > limits_.connections / 2;
  return connections() < limits_.connections - (greedy ? limits_.connections / 10 : 0);
}

void Server::hand_over(Request&& request, ExchangePtr exchange) const {
  const net::Address from = request.peer->address;
  // One request's fault must not end the process. Unwinding drops the exchange, which answers 500.
  try {
    handler_(std::move(request), std::move(exchange));
  } catch (const std::exception& error) {
    spdlog::error("a request from {} failed: {}", from.text(), error.what());
  }
}

Accepted::Accepted(Server& server, net::Fd socket, Peer peer, const net::TlsContext* tls, bool surplus)
    : server_(server),
      peer_(std::make_shared<Peer>(std::move(peer))),
      stream_(loop(), std::move(socket), tls, *this),
      deadline_(loop(), [this] { on_deadline(); }),
      surplus_(surplus) {
  deadline_.start(limits().request_time);
  if (surplus) refuse_surplus();
}

void Accepted::refuse_surplus() {
  stream_.write(overloaded_answer(too_many_connections(limits())));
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
  if (first_bytes_.empty()) deadline_.start(limits().request_time);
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
    report(breach::kTlsHandshake);
    server_.handshake_log_.warn(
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
  if (stream_.is_open() && first_bytes_.empty() && server_.proven_.contains(peer_->address.ip())) {
    return deadline_.start(limits().request_time);
  }
  report(breach::kRequestTime);
  close();
}

void Accepted::dispatch(Request&& request, ExchangePtr exchange) {
  if (!std::exchange(proven_, true)) ++server_.proven_[peer_->address.ip()];
  request.peer = peer_;
  if (server_.inflater_.concerns(request))
    return server_.inflater_.add(std::move(request), std::move(exchange));
  server_.hand_over(std::move(request), std::move(exchange));
}

bool Accepted::refuses_answer(std::size_t queued_bytes) const {
  if (queued_bytes <= limits().queued_bytes) return false;
  report(kUnreadBreach);
  return true;
}

void Accepted::proceed_soon() {
  if (!connection_ || std::exchange(proceeding_, true)) return;
  loop().defer([self = shared_from_this()] {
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
        loop(), limits().request_time, [this] { return connection_->unread_bytes(); },
        [this] {
          report(kUnreadBreach);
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
  if (surplus_) --server_.surplus_;
  if (!surplus_) count_down(server_.by_host_);
  if (proven_) count_down(server_.proven_);
  loop().defer([retired = shared_from_this()] {});
  server_.accepted_.erase(this);
}

}  // namespace mpp::http
