#pragma once

#include <optional>
#include <string>

#include "policy/mesos/record.pb.h"

namespace mpp {

// Holds a subscription that names a framework id against what the proxy has stored of that id, and what the
// master lists; either may be null. Returns why the id is not this subscriber's. Otherwise `record` gets the
// fields that a master keeps from the first subscription, so that rules see them too.
[[nodiscard]] std::optional<std::string> claim_identity(FrameworkRecord& record, const FrameworkRecord* known,
                                                        const mesos::FrameworkInfo* listed);

}  // namespace mpp
