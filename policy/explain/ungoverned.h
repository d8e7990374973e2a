#pragma once

#include <vector>

#include "policy/protocol/governor.h"

namespace mpp {

// The frameworks in the cluster view that do not go through the proxy. One that the proxy remembers
// counts only while it is connected, since it is otherwise just away. A master sends no event when a
// framework disconnects, so one that still has the proxy's failover grace counts as away too.
[[nodiscard]] inline std::vector<const mesos::FrameworkInfo*> ungoverned_frameworks(
    const Governor& governor) {
  std::vector<const mesos::FrameworkInfo*> found;
  for (const auto& [id, framework] : governor.view().frameworks()) {
    if (governor.sessions().contains(id)) continue;
    const auto record = governor.records().find(id);
    const bool on_grace = framework.framework_info().failover_timeout() ==
                          to_seconds(governor.in_force().options().failover_grace);
    if (record == governor.records().end() ||
        (framework.connected() && !governor.departures().left_since_listing(record->second) &&
         (!on_grace || record->second.has_left_at()))) {
      found.push_back(&framework.framework_info());
    }
  }
  return found;
}

}  // namespace mpp
