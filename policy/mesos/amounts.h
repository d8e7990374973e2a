#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace mpp {

// Mesos sums and compares scalars in thousandths.
using Milli = std::int64_t;

// Saturates far above any real amount, so that sums cannot overflow. NaN gives zero.
[[nodiscard]] Milli to_milli(double value);
[[nodiscard]] inline double from_milli(Milli amount) { return static_cast<double>(amount) / 1000; }
// Without trailing zeros: "2", "0.5".
[[nodiscard]] std::string milli_text(Milli amount);

// Amounts by resource name. Ranges and sets count their members.
using Amounts = std::map<std::string, Milli, std::less<>>;

}  // namespace mpp
