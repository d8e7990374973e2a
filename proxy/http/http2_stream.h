#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "policy/time.h"
#include "proxy/http/decoding.h"
#include "proxy/http/limits.h"
#include "proxy/http/message.h"

namespace mpp::http {

class Exchange;

// The bytes that all streams of one connection hold.
struct Http2Memory {
  std::size_t requests = 0;
  std::size_t answers = 0;
};

// One HTTP/2 stream at the server: the request as it arrives, then the answer until it is framed.
class Http2Stream {
 public:
  Http2Stream(Http2Memory& memory, Time now) : began(now), memory_(memory) {}
  Http2Stream(Http2Stream&&) = delete;
  ~Http2Stream();

  // Each of these three sets `refusal` if the request cannot be accepted.
  void add_field(std::string_view name, std::string_view value, const Limits& limits);
  void add_body(std::string_view piece, const Limits& limits);
  [[nodiscard]] std::optional<Request> take_request(const Limits& limits);
  void drop_request();

  void queue(std::string_view bytes);
  [[nodiscard]] std::size_t take(char* buffer, std::size_t room);
  void drop_queue();
  [[nodiscard]] std::size_t queued_bytes() const { return answer_.size() - answer_start_; }
  [[nodiscard]] bool congested() const { return congested_; }

  const Time began;
  std::optional<Refusal> refusal;
  Exchange* exchange = nullptr;
  bool arriving = true;
  bool head_done = false;
  bool expects_continue = false;
  bool head_only = false;
  bool answer_complete = false;

 private:
  Http2Memory& memory_;
  Request request_;
  std::string target_;
  std::size_t header_bytes_ = 0;
  std::string answer_;
  std::size_t answer_start_ = 0;
  bool congested_ = false;
};

}  // namespace mpp::http
