#pragma once

#include <string_view>

#include "metrics/condition.h"
#include "policy/explain/recent_findings.h"
#include "policy/explain/report.pb.h"
#include "policy/protocol/governor.h"

namespace mpp {

inline constexpr std::size_t kMaxListedFrameworks = 200;

// The data of the status page. It lists the frameworks that `filter` finds; see keep_found.
// `governor` is null on a standby.
[[nodiscard]] report::Status status_report(const ProxyCondition& condition, const Governor* governor,
                                           const RecentFindings& recent, std::string_view filter, Time now);

}  // namespace mpp
