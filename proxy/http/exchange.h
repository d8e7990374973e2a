#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "proxy/http/message.h"
#include "proxy/net/loop.h"

namespace mpp::http {

class ServerConnection;

// The right to answer one request, now or later, whole or as a stream. Every call is safe at any
// time: once the client has gone or the answer is complete, it does nothing. Dropping the last
// pointer answers 500 if nothing was answered, and finishes a stream.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  // For the server. With no connection, the client has already gone.
  Exchange(net::Loop& loop, ServerConnection* connection, std::uint64_t id)
      : loop_(loop), connection_(connection), id_(id), client_gone_(connection == nullptr) {}
  Exchange(Exchange&&) = delete;
  ~Exchange();

  void respond(const Response& response);

  // Starts an answer of unknown length, which is never closed for being quiet.
  void begin_stream(int status, const Headers& headers);
  // Sends exactly one chunk, in this turn of the loop. Empty input sends nothing.
  void write(std::string_view chunk) { write(std::initializer_list<std::string_view>{chunk}); }
  void write(std::initializer_list<std::string_view> parts_of_one_chunk);
  // Ends the stream in good order, after what is queued.
  void finish();
  // The same, but on HTTP/1.1 the connection closes in place of the last chunk, as when a server dies.
  void finish_as_lost();
  // Breaks the answer off and drops what is queued. On HTTP/1.1 that closes the connection.
  void abort();

  // Written, and not yet taken by the kernel. The caller sets the limit on this.
  [[nodiscard]] std::size_t queued_bytes() const;
  // True from when 1 MiB is queued until half of that is left, which on_drain then reports.
  [[nodiscard]] bool congested() const;
  void on_drain(net::Task callback);

  // Called once if the client leaves before the answer is complete, also if it already has. Never
  // called after respond, finish or abort. Set null to withdraw it.
  //
  // A client that closes only its sending side counts as gone for a stream, and for an exchange that
  // has this callback. Any other still gets its answer.
  void on_close(net::Task callback);
  // For on_close: it was the server that ended the connection, for a breach of a limit or of HTTP/2.
  [[nodiscard]] bool expelled() const { return expelled_; }
  // Whether an answer can still reach the client.
  [[nodiscard]] bool is_open() const { return connection_ != nullptr; }

 private:
  friend class ServerConnection;

  ServerConnection* release();
  void notify(net::Task Exchange::*callback);

  net::Loop& loop_;
  ServerConnection* connection_;
  std::uint64_t id_;
  bool client_gone_;
  bool streaming_ = false;
  bool expelled_ = false;
  net::Task on_close_;
  net::Task on_drain_;
};

using ExchangePtr = std::shared_ptr<Exchange>;

}  // namespace mpp::http
