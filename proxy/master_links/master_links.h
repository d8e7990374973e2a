#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "config/config.h"
#include "metrics/metrics.h"
#include "policy/protocol/governor.h"
#include "proxy/files/secrets.h"
#include "proxy/master/master.h"
#include "proxy/master/operator_api.h"
#include "proxy/master_links/link.h"
#include "proxy/master_links/master_mask.h"
#include "proxy/master_links/message_arena.h"
#include "proxy/master_links/rate_limit_watch.h"
#include "proxy/net/loop.h"
#include "proxy/state/store.h"

namespace mpp {

// What all links to the master share. What it refers to outlives them.
struct LinkContext {
  net::Loop& loop;
  const config::Config& config;
  const Secrets& secrets;  // a reload replaces what it holds, so keep no pointer into it
  Master& master;
  Store& store;
  Governor& governor;
  const OutageWatch& outages;
  Metrics& metrics;
};

// Every framework's link to the master. It must outlive the front ends. Destroying it closes every
// stream, and leaves the failover grace in place.
class MasterLinks final : public LinkContext, private SharedActions {
 public:
  explicit MasterLinks(const LinkContext& shared);

  // With no client, for an absent framework.
  Link& add(const std::string& id, Arrival arrival, FrameworkClient* client);
  // Call it when the credentials have been read again.
  void on_secrets_change() { tell_all(&Link::on_secrets_change); }

  [[nodiscard]] Machines& machines() { return machines_; }

  // For the links.
  [[nodiscard]] OperatorApi& operator_api() { return operator_api_; }
  [[nodiscard]] RateLimitWatch& rate_limits() { return rate_limits_; }
  void remove(Link& link) { links_.erase(&link); }
  MasterMask mask;
  ReusedMessage<mesos::Event> event;

 private:
  [[nodiscard]] bool has_leader() const override { return master.up(); }
  [[nodiscard]] bool view_failed() const override { return !metrics.condition().view_error.empty(); }
  void list_frameworks() override;

  void tell_all(void (Link::*news)());
  void tick();

  OperatorApi operator_api_;
  Machines machines_;
  RateLimitWatch rate_limits_{loop, operator_api_, machines_.rate_limits()};
  std::unordered_map<const Link*, std::shared_ptr<Link>> links_;
  OperatorApi::Call listing_;
  Master::Subscription leader_changes_;
  net::Timer ticker_;
};

}  // namespace mpp
