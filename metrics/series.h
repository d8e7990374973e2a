#pragma once

#include "metrics/exposition.h"
#include "policy/time.h"

namespace mpp {

class Governor;
struct Policy;

// These series are read off the governor at each scrape. `governor` is null on a standby.

// What frameworks hold, how that stands to the limits, and who waits. None of these looks at each task.
void expose_allocated(Exposition& out, const Policy& policy, const Governor* governor);
void expose_limits(Exposition& out, const Policy& policy, const Governor* governor);
void expose_waiting(Exposition& out, const Policy& policy, const Governor* governor, Time now);
// Tasks that the proxy ends, and agents that it empties.
void expose_ending(Exposition& out, const Policy& policy, const Governor* governor, Time now);

}  // namespace mpp
