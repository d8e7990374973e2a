#pragma once

#include <string>

#include "policy/explain/draft.h"

namespace mpp {

// The framework's tasks that the proxy has ended, is ending or will end, and the agents that are being
// emptied for it or at its cost. It may be away, or bypass the proxy.
void add_ending_causes(Draft& draft, const std::string& framework);

}  // namespace mpp
