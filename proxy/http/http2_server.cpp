// The server's side of an HTTP/2 connection.
//
// nghttp2 may not be entered from its own callbacks, so they only collect: requests go to the handler
// after a read, and frames are taken from nghttp2 once a turn, while the socket is below its high
// watermark. Until then an answer waits with its own stream, so a reader that stalls one stream holds
// up no other. Request bodies are kept whole, so their window reopens as they arrive; it is the size
// limits, and the pause of a congested socket, that push back.

#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <map>
#include <new>
#include <vector>

#include "proxy/http/http2_stream.h"
#include "proxy/http/server_connection.h"

namespace mpp::http {
namespace {

class Http2Server final : public ServerConnection {
 public:
  explicit Http2Server(Accepted& socket)
      : socket_(socket),
        limits_(socket.limits()),
        resets_left_(static_cast<double>(limits_.http2_resets)),
        last_reset_(now()),
        session_(new_session()) {
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, as_setting(limits_.http2_streams)},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, as_setting(limits_.header_bytes)},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, kWindow}};
    nghttp2_submit_settings(session_.get(), NGHTTP2_FLAG_NONE, settings, std::size(settings));
    nghttp2_session_set_local_window_size(session_.get(), NGHTTP2_FLAG_NONE, 0, kWindow);
  }

  void receive(std::string_view bytes) override {
    if (ending_) return;
    const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
    if (nghttp2_session_mem_recv(session_.get(), data, bytes.size()) < 0) {
      end(NGHTTP2_PROTOCOL_ERROR, breach::kMalformed);
    }
    for (auto& [id, request] : std::exchange(arrived_, {})) {
      const auto stream = streams_.find(id);
      const bool awaited = !client_lost_ && stream != streams_.end();
      auto exchange = std::make_shared<Exchange>(socket_.loop(), awaited ? this : nullptr, id);
      if (awaited) stream->second.exchange = exchange.get();
      socket_.dispatch(std::move(request), std::move(exchange));
    }
    set_deadline();
    socket_.proceed_soon();
  }

  void on_input_end() override { socket_.close(); }
  void on_drain() override { socket_.proceed_soon(); }

  void on_deadline() override {
    if (!socket_.proven()) end(NGHTTP2_NO_ERROR, breach::kRequestTime);
    for (auto& [id, stream] : streams_) {
      if (ending_ || !stream.timed() || stream.began + limits_.request_time > now()) continue;
      if (std::exchange(stream.discarding, false)) {
        reset(id, NGHTTP2_NO_ERROR);
        continue;
      }
      // Nothing else can arrive on the connection before the rest of a header block.
      stream.head_done ? refuse(id, MessageError::too_slow()) : end(NGHTTP2_NO_ERROR, breach::kRequestTime);
    }
    set_deadline();
    socket_.proceed_soon();
  }

  void proceed() override {
    net::Stream& out = socket_.stream();
    while (ending_ || !out.congested()) {
      const std::uint8_t* data = nullptr;
      const ssize_t size = nghttp2_session_mem_send(session_.get(), &data);
      if (size < 0) return socket_.close();
      if (size == 0) break;
      out.write({reinterpret_cast<const char*>(data), static_cast<std::size_t>(size)});
    }
    socket_.set_paused(out.congested());
    if (ending_ ||
        (!nghttp2_session_want_read(session_.get()) && !nghttp2_session_want_write(session_.get()))) {
      lose_client(Loss::kExpelled);
      socket_.finish();
    }
  }

  void lose_client(Loss loss) override {
    client_lost_ = true;
    for (auto& [id, stream] : streams_) cut_loose(stream.exchange, loss);
  }

  void respond(std::uint64_t id, const Response& response) override {
    if (!response.body.empty() && socket_.refuses_answer(all_queued_)) return abort(id);
    Http2Stream& stream = streams_.at(id);
    stream.exchange = nullptr;
    stream.answer_complete = true;
    const bool sized = has_body(response.status);
    if (sized && !stream.head_only) stream.queue(response.body);
    if (all_queued_ >= net::Stream::kHighWatermark) socket_.watch_reader();
    submit(id, response.status, response.headers, sized ? std::to_string(response.body.size()) : "");
  }

  void begin_stream(std::uint64_t id, int status, const Headers& headers) override {
    submit(id, status, headers, "");
  }

  void write(std::uint64_t id, std::initializer_list<std::string_view> parts) override {
    Http2Stream& stream = streams_.at(id);
    if (stream.head_only) return;
    for (const std::string_view part : parts) stream.queue(part);
    resume(id);
  }

  void finish(std::uint64_t id) override {
    streams_.at(id).exchange = nullptr;
    streams_.at(id).answer_complete = true;
    if (all_queued_ >= net::Stream::kHighWatermark) socket_.watch_reader();
    resume(id);
  }

  void abort(std::uint64_t id) override {
    streams_.at(id).exchange = nullptr;
    streams_.at(id).drop_queue();
    reset(id, NGHTTP2_CANCEL);
  }

  [[nodiscard]] std::size_t queued_bytes(std::uint64_t id) const override {
    return streams_.at(id).queued_bytes() + socket_.stream().queued_bytes();
  }

  [[nodiscard]] bool congested(std::uint64_t id) const override { return streams_.at(id).congested(); }

  [[nodiscard]] std::size_t unread_bytes() const override {
    std::size_t bytes = 0;
    for (const auto& [id, stream] : streams_) bytes += stream.answer_complete ? stream.queued_bytes() : 0;
    return bytes;
  }

 private:
  static constexpr std::int32_t kWindow = 1 << 20;
  static constexpr int kResetsPerSecond = 33;  // nghttp2's own rate
  // A few bytes of HPACK can stand for a whole header block. So once the server holds this many unfinished
  // requests, a connection may have only a few, and costs little more than one of HTTP/1.1.
  static constexpr std::size_t kUnfinishedRequests = 2048;
  static constexpr std::ptrdiff_t kFewRequests = 2;

  // Makes a member function into a callback of nghttp2.
  template <auto Method, typename... Arguments>
  struct Forward {
    static int call(nghttp2_session*, Arguments... arguments, void* self) noexcept {
      (static_cast<Http2Server*>(self)->*Method)(arguments...);
      return 0;
    }
  };

  static std::uint32_t as_setting(std::size_t limit) { return std::min<std::size_t>(limit, INT32_MAX); }
  [[nodiscard]] Time now() const { return socket_.loop().now(); }

  nghttp2_session* new_session() {
    using Frame = const nghttp2_frame*;
    using Bytes = const std::uint8_t*;
    using Self = Http2Server;
    nghttp2_session_callbacks* on = nullptr;
    nghttp2_option* option = nullptr;
    if (nghttp2_session_callbacks_new(&on) != 0 || nghttp2_option_new(&option) != 0) throw std::bad_alloc();
    const net::Handle<nghttp2_session_callbacks, nghttp2_session_callbacks_del> owned_callbacks(on);
    const net::Handle<nghttp2_option, nghttp2_option_del> owned_option(option);
    nghttp2_session_callbacks_set_on_begin_headers_callback(on, Forward<&Self::on_begin, Frame>::call);
    nghttp2_session_callbacks_set_on_header_callback(
        on, Forward<&Self::on_field, Frame, Bytes, std::size_t, Bytes, std::size_t, std::uint8_t>::call);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(
        on, Forward<&Self::on_body, std::uint8_t, std::int32_t, Bytes, std::size_t>::call);
    nghttp2_session_callbacks_set_on_frame_recv_callback(on, Forward<&Self::on_frame, Frame>::call);
    nghttp2_session_callbacks_set_on_invalid_frame_recv_callback(
        on, Forward<&Self::on_invalid, Frame, int>::call);
    nghttp2_session_callbacks_set_on_frame_send_callback(on, Forward<&Self::on_sent, Frame>::call);
    nghttp2_session_callbacks_set_on_stream_close_callback(
        on, Forward<&Self::on_closed, std::int32_t, std::uint32_t>::call);
    nghttp2_option_set_no_closed_streams(option, 1);
    // Its own count stays as a backstop: ours also sees the resets that a client provokes.
    nghttp2_option_set_stream_reset_rate_limit(option, 2 * limits_.http2_resets + 2, kResetsPerSecond);
    nghttp2_option_set_max_continuations(option, 8 + limits_.header_bytes / (16 << 10));
    nghttp2_session* session = nullptr;
    if (nghttp2_session_server_new2(&session, on, this, option) != 0) throw std::bad_alloc();
    return session;
  }

  Http2Stream* arriving(std::int32_t id) {
    const auto found = streams_.find(id);
    return found != streams_.end() && found->second.arriving && !ending_ ? &found->second : nullptr;
  }

  [[nodiscard]] bool crowded() const {
    const auto unfinished = [](const auto& entry) { return entry.second.arriving; };
    return socket_.bodies()->http2_requests > kUnfinishedRequests &&
           std::count_if(streams_.begin(), streams_.end(), unfinished) > kFewRequests;
  }

  void on_begin(const nghttp2_frame* frame) {
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST) return;
    streams_.try_emplace(frame->hd.stream_id, socket_.bodies(), socket_.address(), all_queued_, now());
    // A client that takes no answers gets no new ones made for it.
    if (all_queued_ <= limits_.queued_bytes && !crowded()) return;
    socket_.report(breach::kHttp2Streams);
    streams_.at(frame->hd.stream_id).drop_request();
    reset(frame->hd.stream_id, NGHTTP2_REFUSED_STREAM);
  }

  void on_field(const nghttp2_frame* frame, const std::uint8_t* name, std::size_t name_size,
                const std::uint8_t* value, std::size_t value_size, std::uint8_t) {
    if (Http2Stream* stream = arriving(frame->hd.stream_id)) {
      stream->add_field({reinterpret_cast<const char*>(name), name_size},
                        {reinterpret_cast<const char*>(value), value_size}, limits_);
    }
  }

  void on_body(std::uint8_t, std::int32_t id, const std::uint8_t* data, std::size_t size) {
    Http2Stream* stream = arriving(id);
    if (stream == nullptr) return;
    stream->add_body({reinterpret_cast<const char*>(data), size});
    if (stream->refusal) refuse(id, *stream->refusal);
  }

  void on_frame(const nghttp2_frame* frame) {
    const std::int32_t id = frame->hd.stream_id;
    Http2Stream* stream = arriving(id);
    if (stream == nullptr || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)) return;
    stream->head_done = true;
    if ((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
      if (auto request = stream->take_request()) arrived_.emplace_back(id, std::move(*request));
    }
    if (stream->refusal) return refuse(id, *stream->refusal);
    if (stream->arriving && std::exchange(stream->expects_continue, false)) {
      const nghttp2_nv status = field(":status", "100");
      nghttp2_submit_headers(session_.get(), NGHTTP2_FLAG_NONE, id, nullptr, &status, 1, nullptr);
    }
  }

  // nghttp2 answers these itself.
  void on_invalid(const nghttp2_frame* frame, int) {
    const bool one_too_many = frame->hd.type == NGHTTP2_HEADERS && !streams_.contains(frame->hd.stream_id) &&
                              streams_.size() >= limits_.http2_streams;
    if (!ending_) socket_.report(one_too_many ? breach::kHttp2Streams : breach::kMalformed);
  }

  void on_sent(const nghttp2_frame* frame) {
    if (frame->hd.type == NGHTTP2_GOAWAY) ending_ = true;
  }

  void on_closed(std::int32_t id, std::uint32_t error) {
    const auto found = streams_.find(id);
    const bool answered = found != streams_.end() && found->second.answer_complete;
    if (found != streams_.end()) {
      cut_loose(found->second.exchange, Loss::kClientLeft);
      streams_.erase(found);
    }
    if (answered && error == NGHTTP2_NO_ERROR) return;
    const Time time = now();
    const double regained = kResetsPerSecond * to_seconds(time - std::exchange(last_reset_, time));
    resets_left_ = std::min(static_cast<double>(limits_.http2_resets), resets_left_ + regained) - 1;
    if (resets_left_ < 0) end(NGHTTP2_ENHANCE_YOUR_CALM, breach::kHttp2Resets);
  }

  static ssize_t read_answer(nghttp2_session*, std::int32_t, std::uint8_t* buffer, std::size_t room,
                             std::uint32_t* flags, nghttp2_data_source* source, void*) noexcept {
    auto& stream = *static_cast<Http2Stream*>(source->ptr);
    const bool was_congested = stream.congested();
    const std::size_t size = stream.take(reinterpret_cast<char*>(buffer), room);
    if (was_congested && !stream.congested()) tell_drained(stream.exchange);
    if (stream.answer_complete && stream.queued_bytes() == 0) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
    } else if (size == 0) {
      return NGHTTP2_ERR_DEFERRED;
    }
    return static_cast<ssize_t>(size);
  }

  // nghttp2 copies both, and puts the name into lower case.
  static nghttp2_nv field(std::string_view name, std::string_view value) {
    const auto bytes = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
  }

  void submit(std::uint64_t id, int status, const Headers& headers, const std::string& length) {
    Http2Stream& stream = streams_.at(id);
    const std::string code = std::to_string(status);
    std::vector<nghttp2_nv> fields = {field(":status", code)};
    for (const auto& [name, value] : headers.fields()) fields.push_back(field(name, value));
    if (!length.empty()) fields.push_back(field("content-length", length));
    const nghttp2_data_provider body{{.ptr = &stream}, read_answer};
    const bool empty = stream.answer_complete && stream.queued_bytes() == 0;
    nghttp2_submit_response(session_.get(), static_cast<std::int32_t>(id), fields.data(), fields.size(),
                            empty ? nullptr : &body);
    socket_.proceed_soon();
  }

  void resume(std::uint64_t id) {
    nghttp2_session_resume_data(session_.get(), static_cast<std::int32_t>(id));
    socket_.proceed_soon();
  }

  void reset(std::uint64_t id, std::uint32_t error) {
    nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, static_cast<std::int32_t>(id), error);
    socket_.proceed_soon();
  }

  void refuse(std::uint64_t id, const MessageError& refusal) {
    socket_.report(refusal.word);
    Http2Stream& stream = streams_.at(id);
    // A reset is allowed here (RFC 9113, 8.1), but makes curl lose the answer. It waits for the deadline.
    stream.discarding = stream.arriving;
    stream.drop_request();
    respond(id, refusal.response());
  }

  void end(std::uint32_t error, std::string_view word) {
    if (std::exchange(ending_, true)) return;
    socket_.report(word);
    nghttp2_session_terminate_session(session_.get(), error);
  }

  void set_deadline() {
    if (!socket_.proven()) return;  // the one from its first byte stands
    const auto oldest = std::find_if(streams_.begin(), streams_.end(),
                                     [](const auto& entry) { return entry.second.timed(); });
    if (oldest == streams_.end() || ending_) return socket_.deadline().stop();
    socket_.deadline().start(oldest->second.began + limits_.request_time - now());
  }

  Accepted& socket_;
  const Limits& limits_;
  std::size_t all_queued_ = 0;
  std::map<std::uint64_t, Http2Stream> streams_;
  std::vector<std::pair<std::uint64_t, Request>> arrived_;
  double resets_left_;
  Time last_reset_;
  bool ending_ = false;  // GOAWAY is on its way
  bool client_lost_ = false;
  net::Handle<nghttp2_session, nghttp2_session_del> session_;
};

}  // namespace

std::unique_ptr<ServerConnection> serve_http2(Accepted& socket) {
  return std::make_unique<Http2Server>(socket);
}

}  // namespace mpp::http
