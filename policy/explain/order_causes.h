#pragma once

#include "policy/engine/terms.h"
#include "policy/explain/draft.h"

namespace mpp {

// The orders that hold the framework, or an agent. A user learns their reasons, and not their authors.
void add_order_causes(Draft& draft, const Terms& terms);

}  // namespace mpp
