#pragma once

#include "metrics/exposition.h"
#include "policy/rules/policy.h"

namespace mpp {

class Governor;

// Tasks that the proxy ends, and agents that it empties. Either pointer may be null.
void expose_ending(Exposition& out, const Policy* policy, const Governor* governor, Time now);

}  // namespace mpp
