#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "proxy/http/decoding.h"
#include "proxy/http/message.h"

namespace mpp::http {

struct Http1Head {
  std::string method;
  std::string target;
  int status = 0;
  Headers headers;
  std::optional<std::uint64_t> content_length;
  bool http10 = false;
  bool keep_alive = true;
  bool expects_continue = false;
};

// Parses the HTTP/1 messages of one connection from bytes that may be cut anywhere. It does no I/O, and
// copies nothing but an unfinished head or chunk line. The size of a body is the caller's to bound.
class Http1Parser {
 public:
  enum class Kind { kRequest, kResponse };

  // Each call may `end` the message, which owns the argument. The last two must, if there is to be another
  // step.
  class Handler {
   public:
    virtual void on_head(const Http1Head& head) = 0;
    virtual void on_body(std::string_view piece) = 0;
    virtual void on_complete(Http1Head& head) = 0;
    virtual void on_refusal(const MessageError& refusal) = 0;

   protected:
    ~Handler() = default;
  };

  Http1Parser(Kind kind, std::size_t header_bytes, Handler& handler);
  ~Http1Parser();

  // Takes from the front of `input`, up to one call of the handler. It begins a message if none is under way.
  // False if it needs more input.
  [[nodiscard]] bool step(std::string_view& input);
  // The connection has closed. True if that completes a message.
  [[nodiscard]] bool complete_at_close();
  void end();
  [[nodiscard]] bool in_message() const { return message_ != nullptr; }

 private:
  class Message;
  template <bool kIsRequest>
  class Beast;
  struct Storage;

  Kind kind_;
  std::size_t header_bytes_;
  Handler& handler_;
  std::unique_ptr<Storage> storage_;  // Beast cannot be reset, so each message's parser is built in this
  Message* message_ = nullptr;
};

}  // namespace mpp::http
