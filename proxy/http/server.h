#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "proxy/http/exchange.h"
#include "proxy/http/limits.h"
#include "proxy/http/message.h"
#include "proxy/net/address.h"
#include "proxy/net/loop.h"
#include "proxy/net/tls.h"

namespace mpp::http {

class ServerCore;

// Serves HTTP/1.0, HTTP/1.1 and HTTP/2 (by ALPN or prior knowledge) on any number of listeners,
// which share the limits.
//
// Requests reach the handler whole, in the order of their connection, without waiting for earlier
// answers; on HTTP/1.1 the answers leave in that order. HEAD is the handler's to accept, and the
// body of its answer is left out.
//
// A connection that has completed a request is never closed for being idle. One that has sent
// nothing is closed after `request_time`, unless its host has a connection that did complete one:
// Mesos's own library opens two, may leave the second silent, and gives up if either closes.
class Server {
 public:
  using Handler = std::function<void(Request&& request, ExchangePtr exchange)>;
  using OnBreach = std::function<void(std::string_view word)>;  // one of those in `breach`

  Server(net::Loop& loop, const Limits& limits, Handler handler, OnBreach on_breach = nullptr);
  // Closes every connection at once. No exchange's on_close is called, for no client has left.
  // Not to be called inside the handler.
  ~Server();

  // Returns the address that was bound. Throws std::runtime_error if it cannot listen.
  net::Address listen(const net::HostPort& address,
                      const std::shared_ptr<const net::TlsContext>& tls = nullptr, std::string name = "");
  // New connections wait in the listening sockets, and the others go on.
  void stop_accepting();
  // Closes the sending side of each one-way connection, and serves on what its client has sent before it
  // notices. True once none is left.
  [[nodiscard]] bool end_one_way_connections();

  [[nodiscard]] std::size_t connections() const;

 private:
  std::unique_ptr<ServerCore> core_;
};

}  // namespace mpp::http
