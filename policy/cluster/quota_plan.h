#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "policy/cluster/upkeep_status.h"
#include "policy/mesos/operator.pb.h"
#include "policy/rules/policy.h"

namespace mpp {

// By role, the settings that the proxy has sent and that the master may still hold. It removes a
// quota only while the master holds one of them.
using OwnQuotas = std::map<std::string, mesos::QuotaStatus, std::less<>>;

struct QuotaPlan {
  std::vector<mesos::QuotaConfig> updates;  // a call for each, removals first; none is forced
  OwnQuotas own;                            // to be stored before the first call
};

[[nodiscard]] QuotaPlan plan_quotas(std::span<const Quota> wanted, const mesos::QuotaStatus& at_master,
                                    const OwnQuotas& own);

// The master's quotas by role, with what each role and those below it consume.
[[nodiscard]] std::map<std::string, QuotaStatus, std::less<>> quota_statuses(
    const mesos::QuotaStatus& at_master, const mesos::OperatorResponse::GetAgents& agents);

}  // namespace mpp
