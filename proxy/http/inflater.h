#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "proxy/http/decoding.h"
#include "proxy/http/exchange.h"
#include "proxy/net/lanes.h"

namespace mpp::http {

// Undoes the Content-Encoding of a server's requests, one at a time, with hosts taking turns, within the
// limit for one body and an allowance for all. The later requests of the same connection wait, so that they
// keep their order.
class Inflater {
 public:
  Inflater(net::Loop& loop, std::size_t body_bytes, std::function<void(Request&&, ExchangePtr)> hand_over,
           std::function<void(std::string_view word)> on_breach);

  // Whether the request, which has its `peer`, must go through `add`.
  [[nodiscard]] bool concerns(const Request& request) const {
    return request.headers.has("Content-Encoding") ||
           (!by_peer_.empty() && by_peer_.contains(request.peer.get()));
  }
  void add(Request&& request, ExchangePtr exchange);

 private:
  Job inflate(Request request, ExchangePtr exchange);
  Job decode(Request& request, std::optional<MessageError>& refusal);
  void refuse(const MessageError& refusal, Exchange& exchange) const;

  net::Loop& loop_;
  std::size_t body_bytes_;
  std::function<void(Request&&, ExchangePtr)> hand_over_;
  std::function<void(std::string_view)> on_breach_;
  std::unordered_map<const Peer*, std::size_t> by_peer_;  // how many of each connection wait
  Time repaid_;                                           // when the allowance is whole again
  net::Lanes hosts_;
};

}  // namespace mpp::http
