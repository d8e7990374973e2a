#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "proxy/http/message.h"
#include "proxy/net/dialer.h"
#include "proxy/net/loop.h"

namespace mpp::http {

// What became of one request.
struct Result {
  Response response;  // meaningful if ok()
  std::string error;  // why there is no complete response; it never holds the server's address
  // False only if no byte of the request left this process, so that sending it again is safe.
  bool written = true;

  [[nodiscard]] bool ok() const { return error.empty(); }
};

using OnResult = std::function<void(Result&& result)>;

// A 200 is streamed: on_head, on_data any number of times, then on_end with no body (and ok() if the
// stream ended in good order). Any other status, or a failure before the head, goes whole to on_end.
struct StreamCallbacks {
  std::function<void(const Response& head)> on_head;
  std::function<void(std::string_view bytes)> on_data;  // cut anywhere; valid only during the call
  OnResult on_end;
};

// One HTTP/1.1 connection, kept alive and pipelined. It dials at once and never again: when it has
// closed, make another. Requests may be sent before it is open. Results come in request order.
// Destroying it, which is allowed inside its callbacks, closes it and calls nothing.
class Connection {
 public:
  // It closes if the server stays silent for `patience` while a response is due. That does not apply to the
  // body of a streamed response, nor while paused.
  Connection(net::Loop& loop, const net::Endpoint& endpoint, Duration patience = std::chrono::seconds(60));
  Connection(Connection&&) = delete;
  ~Connection();

  // Host is added unless the request has one. On a closed connection the request fails, unwritten.
  void send(const Request& request, OnResult on_result);
  void stream(const Request& request, StreamCallbacks callbacks);
  // The connection's only request, with whose result it closes. `patience` bounds all of it, dialling too.
  void send_only(const Request& request, OnResult on_result);

  // Counted. What has already been read, at most 256 KiB, is still delivered.
  void pause();
  void resume();

  [[nodiscard]] bool is_closed() const;
  [[nodiscard]] std::size_t outstanding() const;  // requests that await their result

 private:
  class Impl;
  std::shared_ptr<Impl> impl_;
};

// One request on a connection of its own. `timeout` bounds the whole of it. Dropping the handle cancels.
using Fetch = Connection;
[[nodiscard]] std::shared_ptr<Fetch> fetch(net::Loop& loop, const net::Endpoint& endpoint,
                                           const Request& request, Duration timeout, OnResult on_result);

// The same on a loop of its own, for commands. It blocks.
[[nodiscard]] Result fetch_now(const net::Endpoint& endpoint, const Request& request, Duration timeout);

}  // namespace mpp::http
