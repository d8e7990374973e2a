#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "policy/cluster/cluster_view.h"
#include "policy/mesos/record.pb.h"
#include "policy/rules/policy.h"

namespace mpp {

struct StrandedVolume {
  std::string volume;  // its persistence id
  std::string role;    // the real one, which `abandon_volumes` would have to list
  std::string hostname;
  std::string framework_id;
  std::string framework_name;
  const Rule* rule = nullptr;  // the framework's, in the new policy
  std::string cause;           // such as "the framework would run in 'spark'"
};

// The persistent volumes of their own roles that these frameworks can be offered under `before` and
// not under `after`, except in the roles that `after` abandons. `frameworks` is by id, as
// Governor::records() gives them. The view is taken as it is, known or not.
[[nodiscard]] std::vector<StrandedVolume> stranded_volumes(
    const std::shared_ptr<const Policy>& before, const std::shared_ptr<const Policy>& after,
    const std::map<std::string, FrameworkRecord, std::less<>>& frameworks, const ClusterView& view);

// One printable line that names the volumes, up to a hundred, and the way out.
[[nodiscard]] std::string stranded_text(std::span<const StrandedVolume> volumes);

}  // namespace mpp
