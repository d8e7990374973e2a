#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "config/config.h"
#include "proxy/state/state_log.h"
#include "proxy/zookeeper/advertisement.h"
#include "proxy/zookeeper/group.h"

namespace mpp {

// This proxy's connection to its group.
struct Membership {
  std::weak_ptr<ZooKeeperSession> session;  // whoever keeps it alive keeps the proxy in the election
  std::string znode;                        // empty while it does not stand for election
  std::string host;                         // the machine's name, for messages
};

// Chooses the active one among the proxies that share a path in ZooKeeper.
//
// The active proxy holds a lease, which each transaction renews for five sixths of the session's time-out.
// ZooKeeper's client leaves a silent server after two thirds, so the session can move within the lease.
// And the proxy has stopped before ZooKeeper can expire the session and another starts, even if the
// ensemble's leader missed the last transaction and counts from the one before, an eighth earlier.
class Election {
 public:
  struct Callbacks {
    // The master's version, or nothing while this proxy has not found the master and should not stand.
    std::function<std::optional<std::string>()> master_version;
    // Start acting, on the shared state.
    std::function<void(StateLog state)> on_elected;
    // Stop acting at once, and drop the state.
    net::Task on_deposed;
    // The state is damaged or too new, or the path is the masters' or cannot be closed. The process should
    // end.
    std::function<void(const std::string& error)> on_fatal;
  };

  // Frameworks that look into ZooKeeper are sent to `address`.
  Election(net::Loop& loop, const config::HighAvailability& config, ProxyAddress address,
           ListenerAddresses listeners, AdminPlace admin, Callbacks callbacks);

  // Call it when `master_version` has come to give one.
  void stand() { group_.read_soon(); }
  // Where the active proxy has its listener of this name, if another proxy is active and has one.
  [[nodiscard]] std::optional<config::HostPort> active(std::string_view listener) const;
  [[nodiscard]] const std::optional<AdminPlace>& active_admin() const { return other_admin_; }
  [[nodiscard]] const Membership& membership() const { return membership_; }

 private:
  std::optional<ZooKeeperGroup::Applicant> application() const;
  void on_lease_due();
  void on_reading(const ZooKeeperGroup::Reading& reading);
  void begin_term(const ZooKeeperGroup::Reading& reading);
  void end_term(std::string_view why);

  config::ZooKeeperAddress place_;
  ProxyAddress address_;
  ListenerAddresses listeners_;
  AdminPlace admin_;
  std::optional<AdminPlace> other_admin_;  // of another proxy that is active
  Callbacks callbacks_;
  Membership membership_;
  bool unfit_ = false;                          // the path must not be joined
  ListenerAddresses other_;                     // of another proxy that is active
  std::string first_;                           // the znode that leads
  std::string term_;                            // our znode, while it leads
  std::shared_ptr<ZooKeeperSession> session_;   // of this term
  std::shared_ptr<std::atomic<bool>> revoked_;  // of this term
  bool acting_ = false;
  net::Timer lease_;
  ZooKeeperGroup group_;
  net::Worker loader_;  // apart from the group's, so that a long load does not cost the lease
};

}  // namespace mpp
