#pragma once

// The parts of a Server, for this folder only. The Server owns an Accepted for each socket, which
// gets the ServerConnection for its protocol when its first bytes arrive.

#include <cstdint>
#include <memory>
#include <string>

#include "proxy/http/decoding.h"
#include "proxy/http/server.h"
#include "proxy/net/stall_watch.h"
#include "proxy/net/stream.h"

namespace mpp::http {

// Why no answer can reach a client any more.
enum class Loss {
  kClientLeft,
  kExpelled,     // for a breach of a limit or of HTTP/2
  kServerEnded,  // of which no exchange is told
};

// One protocol on one socket: bytes become requests, and what Exchanges write becomes bytes.
class ServerConnection {
 public:
  virtual ~ServerConnection() = default;

  // From the socket.
  virtual void receive(std::string_view bytes) = 0;
  virtual void on_input_end() = 0;
  virtual void on_drain() = 0;
  virtual void on_deadline() = 0;
  virtual void proceed() = 0;  // see Accepted::proceed_soon
  // No answer can be delivered any more: cuts every exchange loose. Requests may still be received.
  virtual void lose_client(Loss loss) = 0;

  // From an Exchange. After respond, finish or abort it calls no more, and may be gone.
  virtual void respond(std::uint64_t id, const Response& response) = 0;
  virtual void begin_stream(std::uint64_t id, int status, const Headers& headers) = 0;
  virtual void write(std::uint64_t id, std::initializer_list<std::string_view> parts) = 0;
  virtual void finish(std::uint64_t id) = 0;
  virtual void finish_as_lost(std::uint64_t id) { finish(id); }
  virtual void abort(std::uint64_t id) = 0;
  virtual void on_watched() {}  // it now wants to know if the client leaves
  [[nodiscard]] virtual std::size_t queued_bytes(std::uint64_t id) const = 0;
  [[nodiscard]] virtual bool congested(std::uint64_t id) const = 0;

  // Of answers that are whole, which no Exchange looks after any more.
  [[nodiscard]] virtual std::size_t unread_bytes() const = 0;

 protected:
  static void cut_loose(Exchange*& exchange, Loss loss);
  static void tell_drained(Exchange* exchange);
  static bool watches_client(const Exchange* exchange);
};

[[nodiscard]] std::unique_ptr<ServerConnection> serve_http1(Accepted& socket);
[[nodiscard]] std::unique_ptr<ServerConnection> serve_http2(Accepted& socket);

// A client's socket.
class Accepted final : public std::enable_shared_from_this<Accepted>, private net::Stream::Handler {
 public:
  Accepted(Server& server, net::Fd socket, Peer peer, const net::TlsContext* tls, bool surplus);

  [[nodiscard]] net::Loop& loop() const { return server_.loop_; }
  [[nodiscard]] const Limits& limits() const { return server_.limits_; }
  [[nodiscard]] const std::shared_ptr<BodyBudget>& bodies() const { return server_.bodies_; }
  [[nodiscard]] const net::Address& address() const { return peer_->address; }
  [[nodiscard]] net::Stream& stream() { return stream_; }
  [[nodiscard]] net::Timer& deadline() { return deadline_; }  // for the request that is arriving
  [[nodiscard]] bool proven() const { return proven_; }       // it has completed a request
  [[nodiscard]] const Peer& peer() const { return *peer_; }
  [[nodiscard]] bool ending() const { return finishing_ || closed_; }

  void report(std::string_view breach) const { server_.on_breach_(breach); }
  // Whether a connection that has this much waiting gets no further answer. Reports it if so.
  [[nodiscard]] bool refuses_answer(std::size_t queued_bytes) const;
  // Hands a request over.
  void dispatch(Request&& request, ExchangePtr exchange);
  // Calls the connection's proceed() from the loop, where no handler is on the stack.
  void proceed_soon();
  void set_paused(bool paused);
  // After a large answer: closes the connection if the client stops reading it.
  void watch_reader();

  void finish();  // after what is queued
  void close(Loss loss = Loss::kClientLeft);

 private:
  void on_open() override;
  void on_data(std::string_view bytes) override;
  void on_end(const std::string& error) override;
  void on_unwritable() override;
  void on_drain() override;
  void on_deadline();
  void refuse_surplus();

  Server& server_;
  std::shared_ptr<Peer> peer_;
  net::Stream stream_;
  net::Timer deadline_;
  std::unique_ptr<net::StallWatch> stall_;
  std::unique_ptr<ServerConnection> connection_;
  std::string first_bytes_;  // too few to tell the protocol by
  bool surplus_;
  bool handshake_done_ = false;
  bool proven_ = false;
  bool proceeding_ = false;
  bool paused_ = false;
  bool finishing_ = false;
  bool closed_ = false;
};

}  // namespace mpp::http
