#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "proxy/driver/authenticator.h"
#include "proxy/driver/bridge.h"
#include "proxy/http/message.h"
#include "proxy/net/lanes.h"

namespace mpp {

// Poses as a master to v0 scheduler drivers. Destroying it leaves their frameworks the failover grace.
class DriverFrontEnd {
 public:
  // Starts to dial the drivers among the governor's records. All arguments must outlive it.
  DriverFrontEnd(MasterLinks& links, const DriverTls& tls);
  DriverFrontEnd(DriverFrontEnd&&) = delete;

  // Takes a request that has a `libprocess_sender`, and gives the status of its empty answer. As at a
  // master, 202 says nothing about what became of the message.
  [[nodiscard]] int receive(const http::Request& request, Arrival arrival);

  [[nodiscard]] bool has_drivers() const { return !bridges_.empty(); }

 private:
  using Message = std::variant<DriverRequest, UnreadMessage>;

  void read_later(const Pid& pid, const Arrival& arrival, std::string_view name, const std::string& body);
  Job handle_parts(Pid pid, Arrival arrival, std::unique_ptr<std::deque<Message>> parts);
  void handle(const Pid& pid, Arrival arrival, Message& message);
  void subscribe(const Pid& pid, Arrival arrival, DriverRequest request);
  [[nodiscard]] std::optional<std::string> identify(Peer& peer, const DriverBridge* bridge,
                                                    mesos::FrameworkInfo& info) const;
  void call(const Pid& pid, const Arrival& arrival, DriverRequest& request);
  [[nodiscard]] DriverBridge* bridge_of(const std::string& pid) const;
  DriverBridge& add_bridge(const Pid& pid, Arrival arrival);

  DriverFaults faults_;
  DialBacks dial_backs_;
  DriverAuthenticator authenticator_;
  BridgeServices services_;
  std::map<std::string, std::unique_ptr<DriverBridge>> bridges_;  // by pid
  net::Lanes large_messages_;  // by pid: those that are read off the loop, and the messages behind them
};

}  // namespace mpp
