#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "policy/cluster/listing.h"
#include "proxy/master/operator_api.h"
#include "proxy/wire/recordio.h"

namespace mpp {

// One subscription to the leader's operator events. It may be destroyed inside `on_end` only.
// A master that a subscription could abort is asked for its state instead, and no events follow.
class OperatorStream {
 public:
  struct Callbacks {
    // SUBSCRIBED, which was read off the loop. The stream is held, until the receiver releases it.
    std::function<void(std::shared_ptr<const Listing>)> on_snapshot;
    std::function<void(const mesos::OperatorEvent&)> on_event;
    // Also for a master that has missed its heartbeats.
    std::function<void(const OperatorApi::Reply&)> on_end;
  };

  // A leader must be known.
  OperatorStream(net::Loop& loop, OperatorApi& api, std::size_t record_bytes, Callbacks callbacks);

  // While it is held, events wait with the master, and silence is no fault.
  void hold();
  void release();

  [[nodiscard]] bool has_events() const { return connection_.has_value(); }
  [[nodiscard]] const net::HostPort& address() const { return address_; }

 private:
  void on_data(std::string_view bytes);
  void decode_snapshot(std::string record);
  void on_decoded(std::shared_ptr<const Listing> snapshot);
  void break_off(std::string error);
  void end(const OperatorApi::Reply& reply);

  OperatorApi& api_;
  Callbacks callbacks_;
  net::HostPort address_;
  wire::RecordReader reader_;
  bool subscribed_ = false;
  int holds_ = 0;
  std::string unread_;  // arrived while it was held
  std::optional<Duration> patience_ = std::chrono::seconds(60);
  net::Timer silence_;
  std::optional<http::Connection> connection_;
  OperatorApi::Call call_;
};

}  // namespace mpp
