#pragma once

#include <string>

#include "proxy/http/exchange.h"
#include "proxy/master_links/link.h"
#include "proxy/net/stall_watch.h"

namespace mpp {

class SchedulerFrontEnd;

// The event stream of one v1 framework. Destroying it breaks the stream off, which is not the
// framework's leaving.
class Subscriber final : private FrameworkClient {
 public:
  // `link().subscribe` must follow, and may destroy this.
  Subscriber(SchedulerFrontEnd& owner, const std::string& asked_id, Arrival arrival,
             http::ExchangePtr exchange);
  ~Subscriber() override;

  // The proxy's own: the master's would let a framework send calls past the policy.
  [[nodiscard]] const std::string& stream_id() const { return stream_id_; }
  // Empty before SUBSCRIBED.
  [[nodiscard]] const std::string& framework_id() const { return framework_id_; }
  [[nodiscard]] Link& link() const { return *link_; }

 private:
  void on_event(mesos::Event& event) override;
  void on_end(const SubscriptionEnd& ending) override;
  void write(const mesos::Event& event);
  void on_close();
  void beat();
  void cut_off();

  SchedulerFrontEnd& owner_;
  http::ExchangePtr exchange_;
  wire::Encoding encoding_;
  std::string stream_id_;  // empty until the answer has begun
  std::string framework_id_;
  net::Timer quiet_;
  net::StallWatch stall_;
  Link* link_;  // null once it has let go
};

}  // namespace mpp
