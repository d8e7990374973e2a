#pragma once

#include <vector>

#include "policy/session/governor.h"

namespace mpp {

// The frameworks in the cluster view that do not go through the proxy. One that the proxy remembers
// counts only while it is connected, since it is otherwise just away.
[[nodiscard]] inline std::vector<const mesos::FrameworkInfo*> ungoverned_frameworks(
    const Governor& governor) {
  std::vector<const mesos::FrameworkInfo*> found;
  for (const auto& [id, framework] : governor.view().frameworks()) {
    if (governor.sessions().contains(id)) continue;
    if (framework.connected() || !governor.records().contains(id))
      found.push_back(&framework.framework_info());
  }
  return found;
}

}  // namespace mpp
