#pragma once

// The parts of an explanation that tell what this framework and others do with their offers.

#include "policy/explain/funnel.h"

namespace mpp {

// As in "12 s".
[[nodiscard]] std::string age_text(Duration age);

// It has declined several offers since its last launch.
[[nodiscard]] bool keeps_declining(const Session& session);

// The offers that it holds or declines, its REVIVE calls that wait, and the frameworks that sit on offers
// for `usable_agents`.
void add_offer_causes(Draft& draft, const Session& session, const UsableAgents& usable_agents);

// A driver whose tasks end with it, as Spark's do. A scheduler of services has a failover time-out.
[[nodiscard]] bool is_like_spark(const FrameworkRecord& record);

}  // namespace mpp
