#pragma once

#include <optional>
#include <string>

#include "policy/engine/terms.h"
#include "policy/mesos/record.pb.h"
#include "policy/rules/policy.h"

namespace mpp {

// Holds a subscription that names a framework id against what the proxy has stored of that id, and what the
// master lists; either may be null. Returns why the id is not this subscriber's. Otherwise `record` gets the
// fields that a master keeps from the first subscription, so that rules see them too.
[[nodiscard]] std::optional<std::string> claim_identity(FrameworkRecord& record, const FrameworkRecord* known,
                                                        const mesos::FrameworkInfo* listed);

// Whether an enforced entry may treat frameworks differently by their user.
[[nodiscard]] bool depends_on_user(const Policy& policy);

// The FrameworkInfo by which launches in this role are judged, if it differs from the record's. While the
// master has not confirmed the framework's user, that is left empty, which the checks take for root.
[[nodiscard]] std::optional<mesos::FrameworkInfo> with_unknown_user(const FrameworkRecord& record,
                                                                    const RoleTerms& role);
// Whether the role would have another rule, were the framework's unconfirmed user another.
[[nodiscard]] bool rule_rests_on_unconfirmed_user(const FrameworkRecord& record, const Policy& policy,
                                                  const RoleTerms& role);
// Whether some `match` has `id`, which a new framework only gets with SUBSCRIBED.
[[nodiscard]] bool depends_on_id(const Policy& policy);

}  // namespace mpp
