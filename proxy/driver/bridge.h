#pragma once

#include <functional>
#include <memory>
#include <string>

#include "policy/mesos/driver.pb.h"
#include "proxy/driver/dial_back.h"
#include "proxy/driver/messages.h"
#include "proxy/master_links/master_links.h"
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

// The connection, the Link and the timer of one DriverMachine, which decides what they do.
class DriverBridge final : private FrameworkClient {
 public:
  // `subscribe` or `resume` must follow.
  DriverBridge(BridgeServices& services, Pid pid, Arrival arrival);
  DriverBridge(DriverBridge&&) = delete;
  ~DriverBridge() override;

  void subscribe(DriverRequest request, Arrival arrival);
  // Takes up the stored framework once its driver answers the dial, or calls.
  void resume(const std::string& framework_id) { carry_out(machine_.resume(framework_id)); }
  // Any other request.
  void call(DriverRequest& request);
  // Ends the bridge of a driver that has gone.
  void leave() { carry_out(machine_.leave()); }

  [[nodiscard]] const Peer& peer() const { return arrival_.peer; }
  [[nodiscard]] const DriverMachine& machine() const { return machine_; }

 private:
  void on_event(mesos::Event& event) override;
  void on_end(const SubscriptionEnd& ending) override;

  void carry_out(const DriverMachine::Todo& todo);
  void carry_out(DriverAction action);
  void dial(bool known);
  void on_hang_up(const std::string& error);
  void send_answer(auto message);
  void bound_queue();
  void cut_off();

  BridgeServices& services_;
  Pid pid_;
  Arrival arrival_;
  DriverMachine machine_;
  mesos::MasterInfo master_;  // of the last SUBSCRIBED
  std::unique_ptr<DialBack> dial_back_;
  Link* link_ = nullptr;
  net::Timer timer_;  // to dial again, or to leave
  net::StallWatch stall_;
};

}  // namespace mpp
