#pragma once

#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "policy/cluster/cluster_view.h"
#include "policy/job.h"
#include "policy/mesos/record.pb.h"
#include "policy/rules/policy.h"

namespace mpp {

// Persistent volumes of one role that a framework would no longer be offered, all for the same cause.
struct StrandedVolumes {
  static constexpr std::size_t kMostNamed = 100;
  struct Volumes {
    std::size_t count = 0;
    std::multiset<std::pair<std::string, std::string>> named;  // the first, by host name and persistence id
  };

  std::string framework_name;
  std::string role;                        // the real one, which `abandon_volumes` would have to list
  const Rule* rule = nullptr;              // the framework's, in the new policy
  std::string cause;                       // such as "the framework would run in 'spark'"
  std::shared_ptr<const Volumes> volumes;  // shared by frameworks that are alike
};

using RecordsById = std::map<std::string, FrameworkRecord, std::less<>>;

// Finds the persistent volumes of their own roles that these frameworks can be offered under `before` and
// not under `after`, except in the roles that `after` abandons. The view is taken as it is, known or not.
// The result is in the order of framework, role and cause.
Job find_stranded_volumes(std::shared_ptr<const Policy> before, std::shared_ptr<const Policy> after,
                          const RecordsById& frameworks, const ClusterView& view,
                          std::vector<StrandedVolumes>& stranded);

// One printable line that names the volumes, up to a hundred, and the way out.
[[nodiscard]] std::string stranded_text(std::span<const StrandedVolumes> stranded);

}  // namespace mpp
