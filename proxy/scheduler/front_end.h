#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "proxy/http/exchange.h"
#include "proxy/master_links/master_links.h"
#include "proxy/net/lanes.h"
#include "proxy/scheduler/authentication.h"
#include "proxy/scheduler/subscriber.h"
#include "proxy/wire/codec.h"

namespace mpp {

// The v1 scheduler API, with a master's checks in a master's order. Destroying it breaks off every
// stream, and must be followed by the destruction of `links`.
class SchedulerFrontEnd {
 public:
  explicit SchedulerFrontEnd(MasterLinks& links) : links_(links), large_calls_(links.loop) {}

  // For a caller who was admitted. Only a SUBSCRIBE needs its `arrival`. It may take the request.
  void receive(http::Request& request, const Caller& caller, const std::function<Arrival()>& arrival,
               http::ExchangePtr exchange);
  // For one who was not: reports the request if it may be a SUBSCRIBE. The caller answers it.
  void note_unauthenticated(const http::Request& request, const Caller& caller, const Peer& peer);

 private:
  friend class Subscriber;
  using ErrorResponse = std::optional<http::Response>;
  struct Incoming;
  struct LargeCall;

  [[nodiscard]] ErrorResponse check_head(const Incoming& in) const;
  [[nodiscard]] ErrorResponse check_call(const Incoming& in,
                                         const std::optional<wire::DecodeError>& unreadable,
                                         const mesos::Call& call);
  [[nodiscard]] bool is_subscribed(std::string_view stream_id) const;
  [[nodiscard]] int nesting() const;
  void refuse(const http::Request& request, mesos::Call::Type type, const http::Response& refusal,
              http::Exchange& exchange);
  [[nodiscard]] ErrorResponse parse_later(const Incoming& in, http::ExchangePtr& exchange);
  Job forward_parts(std::unique_ptr<LargeCall> large);
  [[nodiscard]] ErrorResponse refuse_stranger(const Incoming& in);
  [[nodiscard]] ErrorResponse subscribe(const Incoming& in, mesos::Call& call, Arrival arrival,
                                        http::ExchangePtr& exchange);
  [[nodiscard]] ErrorResponse forward(const Incoming& in, mesos::Call& call, http::ExchangePtr& exchange,
                                      bool last_part = true);
  // Destroys it.
  void remove(Subscriber& subscriber);

  MasterLinks& links_;
  ReusedMessage<mesos::Call> call_;  // the one being received
  std::string record_;               // every subscriber encodes into this
  std::unordered_map<const Subscriber*, std::unique_ptr<Subscriber>> subscribers_;
  std::unordered_map<std::string, Subscriber*> by_framework_;  // the latest of each id
  net::Lanes large_calls_;  // by stream id: those that are parsed off the loop, and the calls behind them
};

}  // namespace mpp
