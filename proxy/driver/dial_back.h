#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "config/config.h"
#include "proxy/driver/driver_tls.h"
#include "proxy/driver/faults.h"
#include "proxy/driver/pid.h"
#include "proxy/master_links/link.h"
#include "proxy/net/stream.h"

namespace google::protobuf {
class Message;
}

namespace mpp {

class DialBacks;

// The proxy's own connection to a driver. Messages go one way: nothing waits for an answer, and those
// that come are thrown away. Retire it through the loop, or hand it to DialBacks::finish.
class DialBack final : private net::Stream::Handler {
 public:
  struct Callbacks {
    net::Task on_open = {};
    // Closed, or never opened. `error` is empty if the driver's side closed it in good order.
    std::function<void(const std::string& error)> on_end = {};
    net::Task on_drain = {};
    // The process at that address answered the first message with 404: it has no such actor.
    net::Task on_no_actor = {};
  };

  DialBack(DialBacks& owner, const net::Endpoint& endpoint, Pid to, const ProxyAddress& from);
  ~DialBack();

  void set_callbacks(Callbacks callbacks) { callbacks_ = std::move(callbacks); }
  // The driver has proved genuine, and no longer counts against its host's unproven connections.
  void trust();

  // A message of driver.proto. It may be sent before the connection is open.
  void send(const google::protobuf::Message& message);
  void send_error(std::string_view text);

  // The master's pid, as the driver knows it.
  [[nodiscard]] const std::string& sender() const { return from_; }
  [[nodiscard]] bool was_opened() const { return opened_; }
  [[nodiscard]] bool was_refused() const { return stream_.was_refused(); }
  [[nodiscard]] bool congested() const { return stream_.congested(); }
  [[nodiscard]] std::size_t queued_bytes() const { return stream_.queued_bytes(); }

 private:
  friend class DialBacks;

  void on_open() override;
  void on_data(std::string_view bytes) override;
  void on_end(const std::string& error) override;
  void on_drain() override;

  DialBacks& owner_;
  Pid to_;
  std::string from_;
  std::string source_;  // the host that it counts against; empty once trusted
  std::string first_answer_;
  bool opened_ = false;
  bool ended_ = false;
  Callbacks callbacks_;
  net::Stream stream_;
};

// Decides whom the proxy dials. A sender's pid is only a header: unchecked, it would let anyone make
// the proxy post to any address.
class DialBacks {
 public:
  static constexpr std::size_t kUnprovenPerHost = 256;
  static constexpr std::size_t kUnproven = 4096;

  DialBacks(net::Loop& loop, const config::DriversConfig& config, const DriverTls& tls, DriverFaults& faults);

  // Whether a message from this IP address may name the pid. Reports it if not.
  [[nodiscard]] bool allows(const Pid& pid, const std::string& source);
  // For a pid that `allows`. Null, and reported, if too many connections are unproven.
  [[nodiscard]] std::unique_ptr<DialBack> dial(const Pid& pid, const Arrival& arrival);
  // For a driver that has registered before. Never null.
  [[nodiscard]] std::unique_ptr<DialBack> dial_known(const Pid& pid, const Arrival& arrival);
  // Closes it when its last messages are out. Its callbacks are called no more.
  void finish(std::unique_ptr<DialBack> dial_back);
  // Closes it now.
  void drop(std::unique_ptr<DialBack> dial_back);
  // Sends a FrameworkErrorMessage, which aborts the driver, over a connection of its own.
  void refuse(const Pid& pid, const Arrival& arrival, std::string_view text);

 private:
  friend class DialBack;

  net::Loop& loop_;
  std::vector<Network> networks_;
  const DriverTls& tls_;
  DriverFaults& faults_;
  std::map<std::string, std::size_t> unproven_by_host_;
  std::size_t unproven_ = 0;
  std::map<const DialBack*, std::unique_ptr<DialBack>> finishing_;
};

}  // namespace mpp
