#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>

#include "policy/cluster/listing.h"
#include "policy/cluster/quota_plan.h"
#include "proxy/master/operator_api.h"
#include "proxy/state/store.h"

namespace mpp {

// Keeps the policy's quotas true on the master. What it has set is stored under "quota/", and what
// that replaced under "former_quota/".
class QuotaKeeper {
 public:
  using Statuses = std::map<std::string, QuotaStatus, std::less<>>;

  // It writes `statuses`, and calls `on_change` when it has changed the master and needs a new look.
  // Throws StateError if a stored entry is damaged.
  QuotaKeeper(OperatorApi& api, Store& store, Statuses& statuses, net::Task on_change);

  // Compares the master's quotas with the policy's and updates those that differ, unless the last run is
  // still under way.
  void run(const std::shared_ptr<const Policy>& policy, const std::shared_ptr<const Listing>& agents);

 private:
  void on_read(const Policy& policy, const mesos::QuotaStatus& at_master, Statuses statuses);
  void on_unread(const Policy& policy, const OperatorApi::Reply& reply);
  void remember(OwnQuotas own);
  void update_next();
  void finish();
  void mark_own();
  void set_problem(const std::string& role, const std::string& problem);

  OperatorApi& api_;
  Store& store_;
  Statuses& statuses_;
  net::Task on_change_;
  OwnQuotas own_;
  std::map<std::string, std::string> problems_;  // by role
  std::deque<QuotaUpdate> updates_;
  bool busy_ = false;
  bool changed_ = false;                  // in this run
  bool confirming_ = false;               // this run was asked for by the last
  bool missed_ = false;                   // a run with another policy came meanwhile
  std::shared_ptr<const Policy> policy_;  // of the last run
  OperatorApi::Call call_;
};

}  // namespace mpp
