#pragma once

#include <functional>
#include <string>

#include "config/address.h"
#include "proxy/zookeeper/group.h"

namespace mpp {

// Tells each new leader that the masters elect in ZooKeeper. While there is none, or ZooKeeper is out
// of reach, it is silent: the last leader may well be working.
class LeaderWatch {
 public:
  using OnLeader = std::function<void(const config::MasterEndpoint&)>;

  LeaderWatch(net::Loop& loop, const config::ZooKeeperAddress& address, bool tls, OnLeader on_leader);

 private:
  void on_roll(const ZooKeeperGroup::Roll& roll);

  std::string place_;
  bool tls_;
  OnLeader on_leader_;
  std::optional<std::string> seen_;  // the leader's znode; empty for none
  ZooKeeperGroup group_;
};

}  // namespace mpp
