#pragma once

#include "policy/explain/draft.h"

namespace mpp {

// Says so if `calls_per_second` or the master's --rate_limits have lately delayed the framework's calls.
void add_call_causes(Draft& draft, const Session& session);

}  // namespace mpp
