#pragma once

// What the status page and the metrics tell of ending tasks and emptying agents.

#include <vector>

#include "policy/explain/report.pb.h"
#include "policy/protocol/governor.h"

namespace mpp {

// One for each key that ends tasks, and for each order or former key that has lately ended some. A standby
// has no governor.
[[nodiscard]] std::vector<report::Status::Ending> ending_rows(const Policy& policy, const Governor* governor,
                                                              Time now);

// Fills in the `note` and `blocked` of the row of an entry with `limits.reclaim`.
void note_reclaim(const Governor& governor, Time now, report::Status::Ending& row);

// Adds the rows, and the claims.
void report_ending(const Governor& governor, Time now, report::Status& out);

}  // namespace mpp
