#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "config/address.h"
#include "proxy/net/backoff.h"
#include "proxy/net/loop.h"
#include "proxy/net/worker.h"
#include "proxy/zookeeper/servers.h"
#include "proxy/zookeeper/session.h"

namespace mpp {

// A group as Mesos masters form one: each member has an ephemeral child `json.info_NUMBER` of one
// node, and the lowest number leads. This reads the group at every change and eight times in a
// session's time-out, off the loop, and replaces the session when it has ended.
class ZooKeeperGroup {
 public:
  struct Reading {
    std::string first;  // the leading member's path; empty if there is no member
    std::string first_data;
    bool has_masters_log = false;  // masters keep their replicated log here
    std::string own;               // our path, if we are a member
    std::string fatal;             // why we must never join
    std::shared_ptr<ZooKeeperSession> session;
  };
  struct Applicant {
    std::string data;
    std::string private_path;  // a znode that is created before the join
  };
  // Gives what to join with, or nothing to stay out for now. It is asked after each reading that finds
  // us outside. While joins fail it is asked ever more rarely.
  using Application = std::function<std::optional<Applicant>()>;

  // With no `application`, it only watches. `on_reading` must not destroy the group.
  ZooKeeperGroup(net::Loop& loop, config::ZooKeeperAddress address, std::chrono::milliseconds timeout,
                 Application application, std::function<void(const Reading&)> on_reading);

  void read_soon();
  // Ends the session, and the membership with it, and starts anew.
  void leave();

 private:
  struct Outcome {
    Reading reading;
    std::string error;
    std::string refusal;  // of the join; the reading is good
  };

  void read();
  void on_outcome(const Outcome& outcome);
  // These run on the worker.
  Outcome try_reading(const std::string& servers, bool leave, const std::optional<Applicant>& applicant);
  void join(const Applicant& applicant);
  Reading take_reading();

  net::Loop& loop_;
  const config::ZooKeeperAddress address_;
  const std::chrono::milliseconds timeout_;
  Application application_;
  std::function<void(const Reading&)> on_reading_;
  std::shared_ptr<net::Task> wake_;
  std::function<void()> on_event_;  // wakes from any thread
  std::optional<Applicant> join_;
  Time join_after_;
  std::string refusal_;  // the last that was logged
  bool reading_ = false;
  bool again_ = false;
  bool leaving_ = false;
  bool failing_ = false;
  net::Backoff backoff_;
  net::Backoff join_backoff_;
  net::Timer timer_;
  ZooKeeperServers servers_;

  // The worker's own.
  std::shared_ptr<ZooKeeperSession> session_;
  std::string session_servers_;
  std::string own_;
  std::chrono::steady_clock::time_point heard_;

  net::Worker worker_;
};

}  // namespace mpp
