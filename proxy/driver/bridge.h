#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "policy/mesos/driver.pb.h"
#include "proxy/driver/dial_back.h"
#include "proxy/driver/messages.h"
#include "proxy/master_links/master_links.h"
#include "proxy/net/backoff.h"
#include "proxy/net/stall_watch.h"

namespace mpp {

// What a master tells a driver whose framework is no longer subscribed.
inline constexpr std::string_view kDisconnectedError = "Framework disconnected";

// What all bridges share.
struct BridgeServices {
  MasterLinks& links;
  DialBacks& dial_backs;
  DriverFaults& faults;
  // The bridge of this pid is over. It must live until the current callbacks have returned.
  std::function<void(const std::string& pid)> remove;
};

// The connection to one driver, which stands for the driver's life as it does at a master. It answers the
// driver's repeated registrations, and is the client of its framework's Link.
//
// The driver is dialled first and the master is asked second, so one that cannot be dialled leaves no trace.
class DriverBridge final : private FrameworkClient {
 public:
  // `subscribe` or `resume` must follow.
  DriverBridge(BridgeServices& services, Pid pid, Arrival arrival);
  DriverBridge(DriverBridge&&) = delete;
  ~DriverBridge() override;

  // `fingerprint` is equal for the repeats of one message.
  void subscribe(DriverRequest request, std::size_t fingerprint, Arrival arrival);
  // Takes up the stored framework once its driver answers the dial, or calls.
  void resume(std::string framework_id);
  // Any other request.
  void call(DriverRequest& request);
  // Ends the bridge of a driver that has gone.
  void leave();

  [[nodiscard]] const Peer& peer() const { return arrival_.peer; }
  // Empty until the master has given one.
  [[nodiscard]] const std::string& framework_id() const { return id_.value(); }
  [[nodiscard]] bool hung_up() const { return hung_up_; }

 private:
  // The driver's last SUBSCRIBE.
  struct Registration {
    std::size_t fingerprint;
    bool again;                                    // its answer is FrameworkReregisteredMessage
    std::optional<mesos::Call::Subscribe> asked;   // until the connection is open
    std::optional<mesos::MasterInfo> master = {};  // once it is answered
    Time answered = {};
  };

  void on_event(mesos::Event& event) override;
  void on_end(const SubscriptionEnd& ending) override;

  [[nodiscard]] bool is_registering() const { return registration_ && registration_->asked; }
  [[nodiscard]] bool is_awaited() const;
  void connect(bool known);
  void attach();
  void on_hang_up(const std::string& error);
  void on_gone_while_away(std::string_view sign);
  void on_timer();
  void on_subscribed(const mesos::Event::Subscribed& subscribed);
  void send_registered();
  void bound_queue();
  void cut_off();
  void detach();

  BridgeServices& services_;
  Pid pid_;
  Arrival arrival_;
  mesos::FrameworkID id_;
  std::optional<Registration> registration_;  // none for a resumed driver
  std::unique_ptr<DialBack> dial_back_;
  Link* link_ = nullptr;
  net::Timer timer_;  // to dial again, or to leave
  net::Backoff redial_;
  net::StallWatch stall_;
  bool hung_up_ = false;
};

}  // namespace mpp
