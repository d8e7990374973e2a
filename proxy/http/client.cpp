#include "proxy/http/client.h"

#include <list>
#include <optional>

#include "proxy/http/decoding.h"
#include "proxy/http/http1_parser.h"
#include "proxy/http/http1_writer.h"
#include "proxy/net/stream.h"

namespace mpp::http {

// Outlives its Connection by a turn of the loop, so that a callback may destroy that.
class Connection::Impl final : public std::enable_shared_from_this<Impl>, private net::Stream::Handler {
 public:
  Impl(net::Loop& loop, const net::Endpoint& endpoint, ClientOptions options)
      : socket(loop, endpoint, *this),
        loop_(loop),
        options_(std::move(options)),
        host_(endpoint.address.text()),
        deadline_(loop, [this] { fail("timed out waiting for the response"); }) {}

  void send(const Request& request, StreamCallbacks callbacks, bool streamed) {
    if (closed) return fail_later(std::move(callbacks.on_end));
    const std::uint64_t offset = queued_total_;
    std::string& out = socket.output();
    const std::size_t before = out.size();
    append_request(out, request, host_);
    queued_total_ += out.size() - before;
    awaited.push_back({std::move(callbacks), offset, streamed, request.method == "HEAD"});
    if (awaited.size() == 1) restart_deadline();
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
    StreamCallbacks callbacks;
    std::uint64_t offset;  // of the request's first byte, in all that was queued
    bool streamed;
    bool head_only;
  };

  net::Stream socket;
  std::list<Awaited> awaited;
  bool closed = false;

 private:
  static constexpr std::size_t kResponseHeadBytes = 256 << 10;
  static constexpr std::size_t kResponseBodyBytes = std::size_t{1} << 30;  // unless it is streamed

  void on_open() override {
    restart_deadline();
    if (options_.on_open) options_.on_open();
  }

  void on_data(std::string_view bytes) override {
    while (!closed && step(bytes)) {
    }
    restart_deadline();
  }

  void on_end(const std::string& error) override {
    if (error.empty() && parser_.in_message() && parser_.ends_at_close()) return on_response();
    fail(error.empty() ? "the server closed the connection" : error);
  }

  // False when the input is used up.
  bool step(std::string_view& input) {
    if (!parser_.in_message()) {
      if (input.empty()) return false;
      if (awaited.empty()) {
        fail("the server answered a request that was not sent");
        return false;
      }
      using Kind = Http1Parser::Kind;
      parser_.begin(awaited.front().head_only ? Kind::kResponseToHead : Kind::kResponse);
    }
    switch (parser_.next(input)) {
      case Http1Parser::Step::kNeedMore:
        return false;
      case Http1Parser::Step::kHead:
        on_head(parser_.head());
        break;
      case Http1Parser::Step::kBody:
        on_body(parser_.body());
        break;
      case Http1Parser::Step::kDone:
        on_response();
        break;
      case Http1Parser::Step::kRefused:
        fail(parser_.refusal());
        break;
    }
    return true;
  }

  void on_head(const Http1Head& head) {
    const Awaited& request = awaited.front();
    streaming_ = request.streamed && head.status == 200;
    // Growing by steps would copy a huge body on the loop. Untouched pages cost nothing.
    if (!streaming_)
      body_.reserve(std::min<std::uint64_t>(head.content_length.value_or(0), kResponseBodyBytes));
    if (streaming_ && request.callbacks.on_head) request.callbacks.on_head({head.status, head.headers, ""});
  }

  void on_body(std::string_view piece) {
    if (streaming_) {
      if (const auto& callback = awaited.front().callbacks.on_data) callback(piece);
    } else if (body_.size() + piece.size() > kResponseBodyBytes) {
      fail(MessageError::body_too_large(kResponseBodyBytes));
    } else {
      body_.append(piece);
    }
  }

  void on_response() {
    Http1Head& head = parser_.head();
    Result result{.response = {head.status, std::move(head.headers), ""}};
    Response& response = result.response;
    response.body.swap(body_);
    const bool last = !head.keep_alive;
    parser_.end();
    streaming_ = false;
    if (response.status < 200) return;  // an interim one: the real response follows
    if (const auto refusal = decode_body(response.headers, response.body, kResponseBodyBytes)) {
      return fail(*refusal);
    }
    if (last) close();  // first, so that the callback sees it
    deliver(std::move(result));
    if (last) fail("the server closed the connection");
  }

  void deliver(Result&& result) {
    const OnResult callback = std::move(awaited.front().callbacks.on_end);
    awaited.pop_front();
    callback(std::move(result));
  }

  void restart_deadline() {
    const bool due = !awaited.empty() && !streaming_ && pauses_ == 0 && !closed && socket.is_open();
    if (!due || options_.response_timeout == Duration::zero()) return deadline_.stop();
    deadline_.start(options_.response_timeout);
  }

  void close() {
    closed = true;
    socket.close();
    deadline_.stop();
  }

  void fail(const MessageError& refusal) { fail("bad response: " + refusal.text); }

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
  ClientOptions options_;
  std::string host_;
  net::Timer deadline_;
  Http1Parser parser_{kResponseHeadBytes};
  std::string body_;
  std::uint64_t queued_total_ = 0;
  int pauses_ = 0;
  bool streaming_ = false;
  bool silent_ = false;  // the owner wants no more callbacks
};

Connection::Connection(net::Loop& loop, const net::Endpoint& endpoint, ClientOptions options)
    : impl_(std::make_shared<Impl>(loop, endpoint, std::move(options))) {}

Connection::~Connection() { impl_->abandon(); }

void Connection::send(const Request& request, OnResult on_result) {
  impl_->send(request, {.on_end = std::move(on_result)}, false);
}

void Connection::stream(const Request& request, StreamCallbacks callbacks) {
  impl_->send(request, std::move(callbacks), true);
}

void Connection::pause() { impl_->change_pauses(1); }
void Connection::resume() { impl_->change_pauses(-1); }
bool Connection::is_closed() const { return impl_->closed; }
std::size_t Connection::outstanding() const { return impl_->awaited.size(); }
std::size_t Connection::queued_bytes() const { return impl_->socket.queued_bytes(); }

class Fetch {
 public:
  Fetch(net::Loop& loop, const net::Endpoint& endpoint, const Request& request, Duration timeout,
        OnResult on_result)
      : on_result_(std::move(on_result)), timer_(loop, [this] {
          complete({.error = opened_ ? "timed out waiting for the response" : "timed out connecting",
                    .written = opened_});
        }) {
    connection_.emplace(loop, endpoint,
                        ClientOptions{.response_timeout = {}, .on_open = [this] { opened_ = true; }});
    connection_->send(request, [this](Result&& result) { complete(std::move(result)); });
    timer_.start(timeout);
  }

 private:
  void complete(Result&& result) {
    timer_.stop();
    connection_.reset();
    const OnResult callback = std::move(on_result_);  // it may destroy this
    callback(std::move(result));
  }

  OnResult on_result_;
  bool opened_ = false;
  net::Timer timer_;
  std::optional<Connection> connection_;
};

std::shared_ptr<Fetch> fetch(net::Loop& loop, const net::Endpoint& endpoint, const Request& request,
                             Duration timeout, OnResult on_result) {
  return std::make_shared<Fetch>(loop, endpoint, request, timeout, std::move(on_result));
}

Result fetch_now(const net::Endpoint& endpoint, const Request& request, Duration timeout) {
  net::Loop loop;
  Result outcome;
  const Fetch running(loop, endpoint, request, timeout, [&](Result&& result) {
    outcome = std::move(result);
    loop.stop();
  });
  loop.run();
  return outcome;
}

}  // namespace mpp::http
