#pragma once

#include <absl/time/time.h>

namespace mpp {

// A handle, which is cheap to copy. The default is UTC.
using TimeZone = absl::TimeZone;

}  // namespace mpp
