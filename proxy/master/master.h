#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/config.h"
#include "policy/mesos/master_abilities.h"
#include "proxy/master/probe.h"
#include "proxy/net/backoff.h"
#include "proxy/net/dialer.h"
#include "proxy/net/loop.h"
#include "proxy/zookeeper/group.h"

namespace mpp {

// Knows which master leads. It searches from the start, with back-off while none answers, and checks
// on the leader every few seconds. Users dial `leader()` themselves and report what they meet.
class Master {
 public:
  using Subscription = std::shared_ptr<net::Task>;  // dropping it ends the calls

  // Throws std::runtime_error if a certificate cannot be loaded. Masters found in ZooKeeper are
  // dialled with TLS if `tls` names any file.
  Master(net::Loop& loop, const config::MasterAddress& address, const config::ClientTls& tls);

  // For http::Connection and http::fetch. Null while no leader answers.
  [[nodiscard]] const net::Endpoint* leader() const { return leader_ ? &*leader_ : nullptr; }
  [[nodiscard]] bool up() const { return leader_.has_value(); }
  // Why it is not up, for the administrator: it names addresses.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  // Every candidate has been asked since there last was a leader.
  [[nodiscard]] bool searched_in_vain() const { return !logged_problem_.empty(); }
  // The last leader's, which outlast it. Both are empty until one has told.
  [[nodiscard]] const std::string& version() const { return version_.number; }
  [[nodiscard]] const std::string& version_json() const { return version_.json; }
  [[nodiscard]] MasterAbilities abilities() const { return MasterAbilities(version()); }

  // Calls back whenever `leader()` has changed: one was found, lost or replaced. A loss may be a
  // false alarm, so keep a stream that works until another address leads.
  [[nodiscard]] Subscription subscribe(net::Task on_change);

  // Both only start a search, so any number of users may report the same thing. The leader stays
  // until that search finds it wanting; a user that hears of no change retries with its own back-off.
  // `location` is the header of a 307.
  void report_redirect(std::string_view location);
  // A failed connection, a 503, or a stream that ended or fell silent.
  void report_failure();

 private:
  [[nodiscard]] net::Endpoint dialable(const config::MasterEndpoint& endpoint) const;
  void on_reading(const ZooKeeperGroup::Reading& reading, const std::string& place, bool tls);
  void search_soon();
  void on_timer();
  void search();
  void try_next();
  void on_probed(const config::MasterEndpoint& candidate, ProbeResult result);
  void finish_search(Duration next);
  void set_leader(std::optional<net::Endpoint> leader);

  net::Loop& loop_;
  std::vector<config::MasterEndpoint> listed_;  // as configured, or the one that ZooKeeper names
  std::shared_ptr<net::TlsContext> tls_;
  std::optional<net::Endpoint> leader_;
  std::string problem_ = "no master has answered yet";
  std::string logged_problem_;
  MasterVersion version_;

  bool doubted_ = true;                          // the next step is a search, and not a mere check
  std::optional<config::MasterEndpoint> hint_;   // whom to ask first
  std::vector<config::MasterEndpoint> untried_;  // of the running search; the next is last
  std::vector<config::MasterEndpoint> tried_;
  std::string failures_;
  std::unique_ptr<Probe> probe_;
  net::Backoff backoff_;
  net::Timer timer_;

  std::vector<std::weak_ptr<net::Task>> subscribers_;
  std::optional<std::string> elected_;  // the leader's znode and its data; empty for none
  std::optional<ZooKeeperGroup> zookeeper_;
};

}  // namespace mpp
