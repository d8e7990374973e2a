#pragma once

#include "metrics/exposition.h"
#include "policy/time.h"

namespace mpp {

class Governor;
struct Policy;

// These series are read off the governor at each scrape. `governor` is null on a standby.

// What frameworks hold, and how that stands to the limits. It looks at each framework and each held offer,
// and at no task.
void expose_usage(Exposition& out, const Policy& policy, const Governor* governor, Time now);
// Tasks that the proxy ends, and agents that it empties.
void expose_ending(Exposition& out, const Policy& policy, const Governor* governor, Time now);

}  // namespace mpp
