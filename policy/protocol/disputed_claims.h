#pragma once

#include <optional>
#include <string>

#include "policy/cluster/cluster_view.h"
#include "policy/protocol/governed_framework.h"

namespace mpp {

// A volume or a labelled reservation that the proxy did not see made or used can be offered in several of the
// roles that are mapped to one: to withhold it would keep it from its owner too. Some schedulers destroy
// whatever they do not recognise. So this objects to a bound DESTROY, UNRESERVE or SHRINK_VOLUME of it in a
// mapped role, as long as a framework in another role may have made it.
[[nodiscard]] std::optional<std::string> disputed_claim_error(const mesos::Offer::Operation& operation,
                                                              const std::string& agent_id,
                                                              const GovernedFramework& framework,
                                                              const RoleTerms& role, const ClusterView& view);

}  // namespace mpp
