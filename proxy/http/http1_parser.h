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
  enum class Kind { kRequest, kResponse, kResponseToHead };
  enum class Step {
    kNeedMore,  // the input is used up
    kHead,      // see head()
    kBody,      // see body()
    kDone,      // the rest of the input belongs to the next message
    kRefused,   // see refusal()
  };

  explicit Http1Parser(std::size_t header_bytes);
  ~Http1Parser();

  // These two bracket each message. What follows may be used only between them.
  void begin(Kind kind);
  void end();
  [[nodiscard]] bool in_message() const { return message_ != nullptr; }

  // Takes from the front of `input` up to the next step. Not to be called after kDone or kRefused.
  [[nodiscard]] Step next(std::string_view& input);
  // Whether the end of the connection is the proper end of this message.
  [[nodiscard]] bool ends_at_close() const;

  [[nodiscard]] Http1Head& head();
  [[nodiscard]] std::string_view body() const;  // a piece of the last input
  [[nodiscard]] const MessageError& refusal() const;

 private:
  class Message;
  template <bool kIsRequest>
  class Beast;
  struct Storage;

  std::size_t header_bytes_;
  std::unique_ptr<Storage> storage_;  // Beast cannot be reset, so each message's parser is built in this
  Message* message_ = nullptr;
};

}  // namespace mpp::http
