#include "proxy/http/client.h"

#include <list>

#include "proxy/http/decoding.h"
#include "proxy/http/http1_parser.h"
#include "proxy/http/http1_writer.h"
#include "proxy/net/stream.h"

namespace mpp::http {

// Outlives its Connection by a turn of the loop, so that a callback may destroy that.
class Connection::Impl final : public std::enable_shared_from_this<Impl>,
                               private net::Stream::Handler,
                               private Http1Parser::Handler {
 public:
  Impl(net::Loop& loop, const net::Endpoint& endpoint, Duration patience)
      : socket(loop, endpoint, *this),
        loop_(loop),
        patience_(patience),
        host_(endpoint.address.text()),
        deadline_(loop, [this] {
          fail(socket.is_open() ? "timed out waiting for the response" : "timed out connecting");
        }) {}

  void send(const Request& request, StreamCallbacks callbacks) {
    if (closed) return fail_later(std::move(callbacks.on_end));
    const std::uint64_t offset = queued_total_;
    std::string& out = socket.output();
    const std::size_t before = out.size();
    append_request(out, request, host_);
    queued_total_ += out.size() - before;
    awaited.push_back({std::move(callbacks), offset});
    if (awaited.size() == 1) restart_deadline();
  }

  void close_after_one() {
    only_one_ = true;
    deadline_.start(patience_);
  }

  void change_pauses(int change) {
    pauses_ += change;
    change > 0 ? socket.pause() : socket.resume();
    restart_deadline();
  }

  void abandon() {
    silent_ = true;
    close();
    loop_.defer([retired = shared_from_this()] {});
  }

  struct Awaited {
    StreamCallbacks callbacks;  // just `on_end`, unless it is streamed
    std::uint64_t offset;       // of the request's first byte, in all that was queued
  };

  net::Stream socket;
  std::list<Awaited> awaited;
  bool closed = false;

 private:
  static constexpr std::size_t kResponseHeadBytes = 256 << 10;
  static constexpr std::size_t kResponseBodyBytes = std::size_t{1} << 30;  // unless it is streamed

  void on_open() override { restart_deadline(); }

  void on_data(std::string_view bytes) override {
    while (!closed && (parser_.in_message() || !bytes.empty())) {
      if (awaited.empty()) return fail("the server answered a request that was not sent");
      if (!parser_.step(bytes)) break;
    }
    restart_deadline();
  }

  void on_end(const std::string& error) override {
    if (error.empty() && parser_.complete_at_close()) return;
    fail(error.empty() ? "the server closed the connection" : error);
  }

  void on_head(const Http1Head& head) override {
    const StreamCallbacks& callbacks = awaited.front().callbacks;
    streaming_ = callbacks.on_data && head.status == 200;
    if (streaming_) return callbacks.on_head({head.status, head.headers, ""});
    // Growing by steps would copy a huge body on the loop. Untouched pages cost nothing.
    body_.reserve(std::min<std::uint64_t>(head.content_length.value_or(0), kResponseBodyBytes));
  }

  void on_body(std::string_view piece) override {
    if (streaming_) return awaited.front().callbacks.on_data(piece);
    if (body_.size() + piece.size() > kResponseBodyBytes)
      return on_refusal(MessageError::body_too_large(kResponseBodyBytes));
    body_.append(piece);
  }

  void on_complete(Http1Head& head) override {
    Result result{.response = {head.status, std::move(head.headers), ""}};
    Response& response = result.response;
    response.body.swap(body_);
    const bool last = only_one_ || !head.keep_alive;
    parser_.end();
    streaming_ = false;
    if (response.status < 200) return;  // an interim one: the real response follows
    if (const auto refusal = decode_body(response.headers, response.body, kResponseBodyBytes))
      return on_refusal(*refusal);
    if (last) close();  // first, so that the callback sees it
    deliver(std::move(result));
    if (last) fail("the server closed the connection");
  }

  void on_refusal(const MessageError& refusal) override { fail("bad response: " + refusal.text); }

  void deliver(Result&& result) {
    const OnResult callback = std::move(awaited.front().callbacks.on_end);
    awaited.pop_front();
    callback(std::move(result));
  }

  void restart_deadline() {
    if (only_one_) return;
    const bool due = !awaited.empty() && !streaming_ && pauses_ == 0 && !closed && socket.is_open();
    due ? deadline_.start(patience_) : deadline_.stop();
  }

  void close() {
    closed = true;
    socket.close();
    deadline_.stop();
  }

  void fail(const std::string& reason) {
    if (silent_) return;
    close();
    while (!silent_ && !awaited.empty()) {
      deliver({.error = reason, .written = socket.sent_bytes() > awaited.front().offset});
    }
  }

  void fail_later(OnResult callback) {
    loop_.defer([self = shared_from_this(), callback = std::move(callback)] {
      if (!self->silent_) callback({.error = "the connection is closed", .written = false});
    });
  }

  net::Loop& loop_;
  Duration patience_;
  std::string host_;
  net::Timer deadline_;
  Http1Parser parser_{Http1Parser::Kind::kResponse, kResponseHeadBytes, *this};
  std::string body_;
  std::uint64_t queued_total_ = 0;
  int pauses_ = 0;
  bool only_one_ = false;
  bool streaming_ = false;
  bool silent_ = false;  // the owner wants no more callbacks
};

Connection::Connection(net::Loop& loop, const net::Endpoint& endpoint, Duration patience)
    : impl_(std::make_shared<Impl>(loop, endpoint, patience)) {}

Connection::~Connection() { impl_->abandon(); }

void Connection::send(const Request& request, OnResult on_result) {
  impl_->send(request, {.on_end = std::move(on_result)});
}

void Connection::stream(const Request& request, StreamCallbacks callbacks) {
  impl_->send(request, std::move(callbacks));
}

void Connection::send_only(const Request& request, OnResult on_result) {
  impl_->close_after_one();
  send(request, std::move(on_result));
}

void Connection::pause() { impl_->change_pauses(1); }
void Connection::resume() { impl_->change_pauses(-1); }
bool Connection::is_closed() const { return impl_->closed; }
std::size_t Connection::outstanding() const { return impl_->awaited.size(); }

std::shared_ptr<Fetch> fetch(net::Loop& loop, const net::Endpoint& endpoint, const Request& request,
                             Duration timeout, OnResult on_result) {
  auto connection = std::make_shared<Connection>(loop, endpoint, timeout);
  connection->send_only(request, std::move(on_result));
  return connection;
}

Result fetch_now(const net::Endpoint& endpoint, const Request& request, Duration timeout) {
  net::Loop loop;
  Result outcome;
  const auto running = fetch(loop, endpoint, request, timeout, [&](Result&& result) {
    outcome = std::move(result);
    loop.stop();
  });
  loop.run();
  return outcome;
}

}  // namespace mpp::http
