#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/cluster/listing.h"
#include "policy/cluster/upkeep_status.h"
#include "policy/mesos/operator.pb.h"
#include "policy/rules/policy.h"

namespace mpp {

// What the proxy remembers of a role whose quota it has set.
struct OwnQuota {
  // The quotas that the proxy has sent and the master may still have. If the master has none of them, an
  // operator has changed the quota, and the proxy does not remove it.
  mesos::QuotaStatus sent;
  std::optional<mesos::QuotaConfig> former;  // what the role had before, to be put back
};
using OwnQuotas = std::map<std::string, OwnQuota, std::less<>>;

struct QuotaUpdate {
  mesos::QuotaConfig config;
  std::string text;  // as in "the quota of web is set to limit cpus:2, in place of limit cpus:6"
};

struct QuotaPlan {
  std::vector<QuotaUpdate> updates;  // one UPDATE_QUOTA each, without `force`; removals come first
  OwnQuotas own;                     // to be stored before the first call
};

// A nested role's quota is never sent, since a master refuses it.
[[nodiscard]] QuotaPlan plan_quotas(std::span<const Quota> wanted, const mesos::QuotaStatus& at_master,
                                    const OwnQuotas& own);

// A sentence for each quota at the master that the policy would add or replace.
[[nodiscard]] std::vector<std::string> quota_changes(std::span<const Quota> wanted,
                                                     const mesos::QuotaStatus& at_master);

// The master's quotas by role, and the limits that the proxy keeps for nested roles, with what each role
// and those below it consume.
[[nodiscard]] std::map<std::string, QuotaStatus, std::less<>> quota_statuses(
    std::span<const Quota> wanted, const mesos::QuotaStatus& at_master, const Listing& agents);

}  // namespace mpp
