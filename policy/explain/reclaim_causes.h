#pragma once

#include <string>

#include "policy/explain/draft.h"

namespace mpp {

// Where the framework stands under each total with `limits.reclaim`.
void add_reclaim_causes(Draft& draft, const std::string& framework);

// Fills in the `note` and `blocked` of an entry's row.
void note_reclaim(const Governor& governor, Time now, report::Status::Ending& row);

}  // namespace mpp
