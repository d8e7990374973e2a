#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "policy/mesos/amounts.h"
#include "policy/rules/policy.h"

namespace mpp {

// A role's quota at the master, whoever set it.
struct QuotaStatus {
  Amounts guarantee;
  Amounts limit;
  Amounts consumed;     // by the role and those below it: allocations and reservations
  std::string problem;  // why the policy's quota is not in force; empty if it is
  bool own = false;     // the proxy has set it, and takes it back when its entry goes
};

// An entry of the policy's `reservations`.
struct ReservationStatus {
  std::string name;
  std::string role;
  int wanted = 0;
  int placed = 0;
  std::string problem;  // why no more can be placed; empty while placing goes well
};

// How much of the policy's `quotas` and `reservations` is in force at the master.
struct UpkeepStatus {
  std::map<std::string, QuotaStatus, std::less<>> quotas;  // by role
  std::vector<ReservationStatus> reservations;
  std::shared_ptr<const Policy> reservations_policy;  // the last plan's; null at first
  std::set<std::string> changing_reservations;        // names for which the last plan had calls to make
};

// As Mesos's flags spell amounts: "cpus:4;mem:16384".
[[nodiscard]] std::string flag_text(const Amounts& amounts);

// A master takes no quota for a nested role. The proxy keeps such a role to its limit itself.
[[nodiscard]] inline bool is_kept_by_master(const Quota& quota) {
  return quota.role.find('/') == std::string::npos;
}

// For each quota (by role) or reservation (by name) in which the master differs from `policy`: why it does.
[[nodiscard]] std::map<std::string, std::string> quotas_not_in_force(const Policy& policy,
                                                                     const UpkeepStatus& status);
[[nodiscard]] std::map<std::string, std::string> reservations_not_in_force(const Policy& policy,
                                                                           const UpkeepStatus& status);

}  // namespace mpp
