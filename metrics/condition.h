#pragma once

#include <map>
#include <string>
#include <string_view>

#include "policy/cluster/upkeep_status.h"
#include "policy/explain/report.pb.h"
#include "policy/time.h"

namespace mpp {

// How the proxy as a whole stands. Its parts write here, and the metrics and the status page read.
struct ProxyCondition {
  bool ready = false;  // frameworks can be served
  bool active = true;  // false on a standby
  bool master_up = false;
  std::string reload_error;  // why the last reload was refused; empty after a good one
  std::string group_policy;  // the hash of the policy in force, as the active proxy of a group tells it
  std::string stale_file;    // set while this host's file is valid and is not that policy; for people
  std::string view_error;    // why the cluster view is unknown, where a cause is known
  UpkeepStatus upkeep;
  std::map<std::string, int> orders;         // how many stand, by kind
  std::map<std::string, Time> certificates;  // when each one in use expires, by file
};

class Governor;

// Why the policy file, or a part of it, may not be applied.
inline constexpr std::string_view kLapseKinds[] = {
    "file",          // the last reload was refused, and an earlier policy is in force
    "frameworks",    // the master refused a framework's new roles
    "view",          // the policy needs the cluster view, which is unknown or lacks tasks
    "quotas",        // one has yet to be set or taken back, or the master refused it
    "reservations",  // one has yet to be placed or released, or cannot be
};
// Those that keep `policy_in_force` at 0 now, in that order, each with sentences for people.
[[nodiscard]] std::vector<report::Explanation::Cause> lapses(const ProxyCondition& condition,
                                                             const Governor* governor);

}  // namespace mpp
