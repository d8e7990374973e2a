// The server's side of an HTTP/1 connection.

#include <algorithm>
#include <vector>

#include "proxy/http/http1_parser.h"
#include "proxy/http/http1_writer.h"
#include "proxy/http/server_connection.h"

namespace mpp::http {
namespace {

class Http1Server final : public ServerConnection, private Http1Parser::Handler {
 public:
  explicit Http1Server(Accepted& socket)
      : socket_(socket), limits_(socket.limits()), body_(socket.bodies(), socket.address()) {}

  void receive(std::string_view bytes) override {
    if (backlog_.empty()) parse(bytes);
    if (!last_request_read_) backlog_.append(bytes);
    settle();
  }

  void on_input_end() override {
    input_ended_ = true;
    proceed();
  }

  void on_drain() override {
    if (!answers_.empty()) tell_drained(answers_.front().exchange);
    socket_.proceed_soon();
  }

  void on_deadline() override {
    refuse(MessageError::too_slow());
    settle();
  }

  void proceed() override {
    parse_backlog();
    const auto watching = [](const Answer& answer) { return watches_client(answer.exchange); };
    if (input_ended_ && std::any_of(answers_.begin(), answers_.end(), watching)) {
      lose_client(Loss::kClientLeft);
      parse_backlog();
    }
    settle();
  }

  void lose_client(Loss loss) override {
    client_lost_ = true;
    for (Answer& answer : answers_) cut_loose(answer.exchange, loss);
    answers_.clear();
    held_bytes_ = 0;
  }

  void respond(std::uint64_t id, const Response& response) override {
    // A congested client's new requests wait, but those already taken may each have a large answer.
    if (socket_.refuses_answer(held_bytes_ + socket_.stream().queued_bytes())) {
      answers_[id - first_id_].exchange = nullptr;
      return socket_.close(Loss::kExpelled);
    }
    emit(id, [&](std::string& out, AnswerStyle style) { append_response(out, response, style); });
    if (socket_.stream().congested()) socket_.watch_reader();
    complete(id);
  }

  void begin_stream(std::uint64_t id, int status, const Headers& headers) override {
    if (AnswerStyle& style = answers_[id - first_id_].style; style.http10) style.keep_alive = false;
    emit(id, [&](std::string& out, AnswerStyle style) { append_stream_head(out, status, headers, style); });
  }

  void write(std::uint64_t id, std::initializer_list<std::string_view> parts) override {
    emit(id, [&](std::string& out, AnswerStyle style) { append_chunk(out, parts, style); });
  }

  void finish(std::uint64_t id) override {
    emit(id, append_stream_end);
    if (socket_.stream().congested()) socket_.watch_reader();
    complete(id);
  }

  void finish_as_lost(std::uint64_t id) override {
    answers_[id - first_id_].style.keep_alive = false;
    complete(id);
  }

  void abort(std::uint64_t id) override {
    answers_[id - first_id_].exchange = nullptr;
    socket_.close();
  }

  void on_watched() override {
    if (input_ended_) socket_.proceed_soon();
  }

  [[nodiscard]] std::size_t queued_bytes(std::uint64_t id) const override {
    return socket_.stream().queued_bytes() + answers_[id - first_id_].held.size();
  }

  [[nodiscard]] bool congested(std::uint64_t id) const override {
    if (id == first_id_) return socket_.stream().congested();
    return answers_[id - first_id_].held.size() >= net::Stream::kHighWatermark;
  }

  [[nodiscard]] std::size_t unread_bytes() const override {
    return answers_.empty() || !watches_client(answers_.front().exchange) ? socket_.stream().queued_bytes()
                                                                          : 0;
  }

 private:
  static constexpr std::size_t kPipelineDepth = 256;
  // Reading goes on this far while requests must wait, to notice a client that leaves meanwhile.
  static constexpr std::size_t kBacklogBytes = 64 << 10;

  // The place of one request in the order of answers.
  struct Answer {
    AnswerStyle style;
    Exchange* exchange = nullptr;
    std::string held;  // what was written before its turn
    bool complete = false;
  };

  // Whether new requests must wait until answers have left.
  [[nodiscard]] bool blocked() const {
    return !client_lost_ && (answers_.size() >= kPipelineDepth ||
                             held_bytes_ >= net::Stream::kHighWatermark || socket_.stream().congested());
  }

  void parse_backlog() {
    std::string_view rest = backlog_;
    parse(rest);
    backlog_.erase(0, last_request_read_ ? backlog_.size() : backlog_.size() - rest.size());
    if (backlog_.empty()) backlog_.shrink_to_fit();
  }

  void parse(std::string_view& input) {
    while (!last_request_read_ && !socket_.ending()) {
      if (!parser_.in_message()) {
        // RFC 9112, 2.2: some clients send an empty line after a body.
        input.remove_prefix(std::min(input.size(), input.find_first_not_of("\r\n")));
        if (input.empty() || blocked()) return;
      }
      if (!parser_.step(input)) return;
    }
  }

  void on_refusal(const MessageError& refusal) override { refuse(refusal); }

  void on_head(const Http1Head& head) override {
    if (head.content_length > limits_.body_bytes)
      return refuse(MessageError::body_too_large(limits_.body_bytes));
    continue_due_ = head.expects_continue && !head.http10;
  }

  void on_body(std::string_view piece) override {
    continue_due_ = false;
    if (const auto refusal = body_.append(piece)) refuse(*refusal);
  }

  void on_complete(Http1Head& head) override {
    Request request{.method = std::move(head.method), .headers = std::move(head.headers)};
    std::optional<MessageError> refusal = body_.finish(request.body);
    if (!refusal) refusal = set_target(request, head.target);
    const AnswerStyle style{head.http10, head.keep_alive, request.method == "HEAD"};
    // The framing is intact, so a refusal here need not cost a framework its connection.
    if (refusal) return refuse(*refusal, style);

    end_request(style);
    auto exchange = std::make_shared<Exchange>(socket_.loop(), client_lost_ ? nullptr : this,
                                               first_id_ + answers_.size());
    if (!client_lost_) answers_.push_back({.style = style, .exchange = exchange.get()});
    socket_.dispatch(std::move(request), std::move(exchange));
  }

  void refuse(const MessageError& refusal, AnswerStyle style = {.keep_alive = false}) {
    socket_.report(refusal.word);
    const Response response = refusal.response();  // before the message ends, which may own the refusal
    end_request(style);
    if (client_lost_) return;
    answers_.push_back({.style = style});
    respond(first_id_ + answers_.size() - 1, response);
  }

  void end_request(AnswerStyle style) {
    parser_.end();
    body_.clear();
    continue_due_ = false;
    last_request_read_ = !style.keep_alive;
    socket_.deadline().stop();
  }

  // Brings the socket into line with the state, after anything that may have changed it.
  void settle() {
    if (socket_.ending()) return;
    if ((last_request_read_ || (input_ended_ && backlog_.empty())) && answers_.empty()) {
      return client_lost_ ? socket_.close() : socket_.finish();
    }
    if (continue_due_ && answers_.empty()) {
      continue_due_ = false;
      socket_.stream().write("HTTP/1.1 100 Continue\r\n\r\n");
    }
    socket_.set_paused(backlog_.size() >= kBacklogBytes);
    const bool awaits_client =
        (parser_.in_message() || !socket_.proven()) && !continue_due_ && !last_request_read_;
    if (!awaits_client) {
      socket_.deadline().stop();
    } else if (!socket_.deadline().pending()) {
      socket_.deadline().start(limits_.request_time);
    }
  }

  template <typename Append>
  void emit(std::uint64_t id, Append append) {
    Answer& answer = answers_[id - first_id_];
    if (id == first_id_) return append(socket_.stream().output(), answer.style);
    held_bytes_ -= answer.held.size();
    append(answer.held, answer.style);
    held_bytes_ += answer.held.size();
  }

  // Marks an answer as whole, and lets those through that were waiting for it.
  void complete(std::uint64_t id) {
    answers_[id - first_id_].exchange = nullptr;
    answers_[id - first_id_].complete = true;
    auto next = answers_.begin();
    while (next != answers_.end() && next->complete) {
      if (!next->style.keep_alive) {
        lose_client(Loss::kClientLeft);
        return socket_.finish();
      }
      if (++next == answers_.end() || next->held.empty()) continue;
      held_bytes_ -= next->held.size();
      socket_.stream().write(std::exchange(next->held, {}));
    }
    first_id_ += static_cast<std::uint64_t>(next - answers_.begin());
    answers_.erase(answers_.begin(), next);
    if (answers_.empty() && answers_.capacity() > 2) answers_.shrink_to_fit();
    if (!backlog_.empty() || input_ended_ || continue_due_) socket_.proceed_soon();
  }

  Accepted& socket_;
  const Limits& limits_;
  Http1Parser parser_{Http1Parser::Kind::kRequest, limits_.header_bytes, *this};
  RequestBody body_;
  std::string backlog_;  // input that waits while blocked
  std::vector<Answer> answers_;
  std::uint64_t first_id_ = 0;
  std::size_t held_bytes_ = 0;
  bool continue_due_ = false;
  bool last_request_read_ = false;  // later input is thrown away, but still read to see its end
  bool input_ended_ = false;
  bool client_lost_ = false;
};

}  // namespace

std::unique_ptr<ServerConnection> serve_http1(Accepted& socket) {
  return std::make_unique<Http1Server>(socket);
}

}  // namespace mpp::http
