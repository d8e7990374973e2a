#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "proxy/master/operator_api.h"
#include "proxy/master_links/link.h"
#include "proxy/master_links/rate_limit_watch.h"

namespace mpp {

// Every framework's link to the master. It must outlive the front ends. Destroying it closes every
// stream, and leaves the failover grace in place.
class MasterLinks final : private SharedActions {
 public:
  explicit MasterLinks(LinkContext& context);

  // With no client, for an absent framework.
  Link& add(const std::string& id, Arrival arrival, FrameworkClient* client);
  // Call it when the credentials have been read again.
  void on_secrets_change() { tell_all(&Link::on_secrets_change); }

  [[nodiscard]] Machines& machines() { return machines_; }
  [[nodiscard]] Governor& governor() { return context_.governor; }
  // A reload replaces what it holds, so keep no pointer into it.
  [[nodiscard]] const Secrets& secrets() const { return context_.secrets; }

  // For the links.
  [[nodiscard]] OperatorApi& operator_api() { return operator_api_; }
  [[nodiscard]] RateLimitWatch& rate_limits() { return rate_limits_; }
  void remove(Link& link) { links_.erase(&link); }

 private:
  [[nodiscard]] bool has_leader() const override { return context_.master.up(); }
  [[nodiscard]] bool view_failed() const override { return !context_.metrics.condition().view_error.empty(); }
  void list_frameworks() override;

  void tell_all(void (Link::*news)());
  void tick();

  LinkContext& context_;
  OperatorApi operator_api_;
  Machines machines_;
  RateLimitWatch rate_limits_{context_.loop, operator_api_, machines_.rate_limits()};
  std::unordered_map<const Link*, std::shared_ptr<Link>> links_;
  OperatorApi::Call listing_;
  Master::Subscription leader_changes_;
  net::Timer ticker_;
};

}  // namespace mpp
