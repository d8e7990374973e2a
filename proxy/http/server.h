#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "proxy/http/exchange.h"
#include "proxy/http/inflater.h"
#include "proxy/http/limits.h"
#include "proxy/http/message.h"
#include "proxy/http/request_body.h"
#include "proxy/net/listener.h"
#include "proxy/net/log_limit.h"
#include "proxy/net/tls.h"

namespace mpp::http {

class Accepted;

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

  Server(net::Loop& loop, const Limits& limits, Handler handler, OnBreach on_breach);
  Server(Server&&) = delete;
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

  [[nodiscard]] std::size_t connections() const { return accepted_.size() - surplus_; }

 private:
  friend class Accepted;

  void accept(net::Fd socket, Peer peer, const net::TlsContext* tls);
  [[nodiscard]] bool has_room_for(const std::string& host) const;
  void hand_over(Request&& request, ExchangePtr exchange) const;

  net::Loop& loop_;
  const Limits limits_;
  const Handler handler_;
  const OnBreach on_breach_;
  const std::shared_ptr<BodyBudget> bodies_ = std::make_shared<BodyBudget>(BodyBudget{limits_.body_bytes});
  Inflater inflater_{loop_, limits_.body_bytes, std::bind_front(&Server::hand_over, this), on_breach_};
  net::LogLimit handshake_log_{loop_, "failed TLS handshakes"};
  std::list<net::Listener> listeners_;
  std::unordered_map<const Accepted*, std::shared_ptr<Accepted>> accepted_;
  std::size_t surplus_ = 0;  // of those, how many are over the limit and only being refused
  std::unordered_map<std::string, std::size_t> proven_;   // connections with a complete request, by IP
  std::unordered_map<std::string, std::size_t> by_host_;  // all but the surplus, by IP
};

}  // namespace mpp::http
