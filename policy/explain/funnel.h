#pragma once

#include "policy/explain/report.pb.h"
#include "policy/session/governor.h"

namespace mpp {

// Fills in how many agents of the cluster view pass each test on the way to the framework, and if none
// is left, the smallest changes. One pass over the agents, whether or not they were ever offered.
// While the view is unknown it lists the constraints without counts.
void add_funnel(const Governor& governor, const Session& session, Time now, report::Explanation& out);

}  // namespace mpp
