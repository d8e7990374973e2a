// The only file that includes Beast.

#include "proxy/http/http1_parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <limits>
#include <utility>
#include <variant>

namespace mpp::http {

// What is built round Beast: it gets the head only in whole lines that have passed checks which it
// lacks, and the pieces of a chunk's framing are held here until they make up a line.
class Http1Parser::Message {
 public:
  explicit Message(std::size_t header_bytes) : header_bytes_(header_bytes) {}
  virtual ~Message() = default;

  bool step(std::string_view& input, Handler& handler) {
    if (!head_done_) {
      read_head(input);
      if (awaits_head()) return false;
      refusal ? handler.on_refusal(*refusal) : handler.on_head(head);
    } else if (done()) {
      handler.on_complete(head);
    } else {
      if (input.empty()) return false;
      read_body(input);
      if (refusal) {
        handler.on_refusal(*refusal);
      } else if (!body.empty()) {
        handler.on_body(body);
      }
    }
    return true;
  }

  [[nodiscard]] virtual bool ends_at_close() const = 0;

  Http1Head head;
  std::string_view body;
  std::optional<MessageError> refusal;

 protected:
  // Returns how many bytes Beast took, and sets `refusal` on an error.
  virtual std::size_t put(std::string_view bytes) = 0;
  [[nodiscard]] virtual bool done() const = 0;

  bool head_done_ = false;

 private:
  static constexpr std::size_t kChunkFramingBytes = 8 << 10;  // a size line, or the trailers

  void refuse(std::string_view what) { refusal = MessageError::malformed(what); }
  [[nodiscard]] bool awaits_head() const { return !head_done_ && !refusal; }

  // Appends the input's first line to what is held. False if its end has not arrived.
  bool hold_line(std::string_view& input) {
    const std::size_t end = input.find('\n');
    const std::string_view line = input.substr(0, end == std::string_view::npos ? end : end + 1);
    held_.append(line);
    input.remove_prefix(line.size());
    return end != std::string_view::npos;
  }

  void read_head(std::string_view& input) {
    if (held_.empty()) {
      scan_head(input);
      if (awaits_head()) held_ = input;
      return input.remove_prefix(head_done_ ? line_start_ : input.size());
    }
    while (!input.empty() && awaits_head()) {
      hold_line(input);
      scan_head(held_);
    }
    if (head_done_) std::string().swap(held_);
  }

  // `text` starts with the message's first byte, and grows from call to call.
  void scan_head(std::string_view text) {
    if (!text.empty() && (text.front() <= ' ' || text.front() > '~'))
      return refuse("the first bytes are not HTTP (is only one side using TLS?)");
    const std::string_view allowed = text.substr(0, header_bytes_);
    for (std::size_t end = 0; (end = allowed.find('\n', scanned_)) != std::string_view::npos;) {
      const std::string_view line = text.substr(line_start_, end + 1 - line_start_);
      scanned_ = line_start_ = end + 1;
      if (!line.ends_with("\r\n")) return refuse("a line ends without CR");
      if (line.front() == ' ' || line.front() == '\t') return refuse("a header is folded");
      if (parsed_ == 0 || line.size() == 2) {
        parsed_ += put(text.substr(parsed_, line_start_ - parsed_));
        if (!refusal && parsed_ != line_start_) refuse("a line is cut short");
        if (!awaits_head()) return;
      }
    }
    scanned_ = allowed.size();
    if (text.size() >= header_bytes_) refusal = MessageError::head_too_large(header_bytes_);
  }

  // A chunk's framing ends at the end of a line, so no byte of a body is ever held.
  void read_body(std::string_view& input) {
    body = {};
    if (held_.empty()) {
      const std::size_t used = put(input);
      input.remove_prefix(used);
      if (used == 0 && !refusal) held_ = std::exchange(input, {});
    } else if (hold_line(input)) {
      if (!held_.ends_with("\r\n")) return refuse("a line ends without CR");
      held_.erase(0, put(held_));
    }
    if (!refusal && held_.size() > kChunkFramingBytes) refuse("a chunk's framing is too long");
  }

  std::size_t header_bytes_;
  std::string held_;
  std::size_t scanned_ = 0;  // these three are offsets into the head
  std::size_t line_start_ = 0;
  std::size_t parsed_ = 0;
};

template <bool kIsRequest>
class Http1Parser::Beast final : public Message, private boost::beast::http::basic_parser<kIsRequest> {
 public:
  explicit Beast(std::size_t header_bytes) : Message(header_bytes) {
    this->header_limit(std::numeric_limits<std::uint32_t>::max());
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
  }

  [[nodiscard]] bool ends_at_close() const override { return head_done_ && this->need_eof(); }

 private:
  using Base = boost::beast::http::basic_parser<kIsRequest>;
  using Text = boost::beast::string_view;
  using Error = boost::beast::error_code;
  using Field = boost::beast::http::field;

  static std::string_view view(Text text) { return {text.data(), text.size()}; }

  std::size_t put(std::string_view bytes) override {
    Error error;
    const std::size_t used = Base::put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (error && error != boost::beast::http::error::need_more)
      refusal = MessageError::malformed(error.message());
    return used;
  }

  [[nodiscard]] bool done() const override { return this->is_done(); }

  void on_request_impl(boost::beast::http::verb, Text method, Text target, int version, Error&) override {
    head.method = view(method);
    head.target = view(target);
    head.http10 = version == 10;
  }

  void on_response_impl(int status, Text, int version, Error&) override {
    head.status = status;
    head.http10 = version == 10;
  }

  void on_field_impl(Field field, Text name, Text value, Error&) override {
    if (head_done_) return;  // a trailer must not pass for a header
    // Beast would read any other coding as no body, and the body as the next message.
    if (field == Field::transfer_encoding && !equal_ignoring_case(view(value), "chunked")) {
      refusal = MessageError::malformed("the only Transfer-Encoding understood is chunked", 501);
    }
    if (field == Field::expect) head.expects_continue = equal_ignoring_case(view(value), "100-continue");
    head.headers.add(view(name), view(value));
  }

  // Later versions of Beast report trailers here, and earlier ones have nothing to override.
  void on_trailer_field_impl(Field, Text, Text, Error&) {}

  void on_header_impl(Error&) override {
    head_done_ = true;
    // RFC 9112, 6.1: HTTP/1.0 has no chunks, so such a connection is not to be trusted further.
    head.keep_alive = this->keep_alive() && !(head.http10 && this->chunked());
    if (const auto length = this->content_length()) head.content_length = *length;
  }

  std::size_t on_body_impl(Text piece, Error&) override { return (body = view(piece)).size(); }
  std::size_t on_chunk_body_impl(std::uint64_t, Text piece, Error& error) override {
    return on_body_impl(piece, error);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, Error&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, Error&) override {}
  void on_finish_impl(Error&) override {}
};

struct Http1Parser::Storage {
  std::variant<std::monostate, Beast<true>, Beast<false>> parser;
};

Http1Parser::Http1Parser(Kind kind, std::size_t header_bytes, Handler& handler)
    : kind_(kind), header_bytes_(header_bytes), handler_(handler), storage_(std::make_unique<Storage>()) {}

Http1Parser::~Http1Parser() = default;

bool Http1Parser::step(std::string_view& input) {
  if (!message_ && kind_ == Kind::kRequest) message_ = &storage_->parser.emplace<Beast<true>>(header_bytes_);
  if (!message_) message_ = &storage_->parser.emplace<Beast<false>>(header_bytes_);
  return message_->step(input, handler_);
}

bool Http1Parser::complete_at_close() {
  if (!message_ || !message_->ends_at_close()) return false;
  handler_.on_complete(message_->head);
  return true;
}

void Http1Parser::end() {
  message_ = nullptr;
  storage_->parser.emplace<std::monostate>();
}

std::string_view reason_phrase(int status) {
  const auto phrase = boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(status));
  return {phrase.data(), phrase.size()};
}

}  // namespace mpp::http
