#pragma once

#include "policy/mesos/scheduler.pb.h"

namespace mpp {

// Clears every body of the call, and of each operation in it, but the one that its type names. The policy
// judges only that one, and a master converts the others too.
void keep_only_typed_bodies(mesos::Call& call);

// Whether the call's type names a body that is not there. TEARDOWN names none.
[[nodiscard]] bool lacks_typed_body(const mesos::Call& call);

}  // namespace mpp
