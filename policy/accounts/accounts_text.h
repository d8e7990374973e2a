#pragma once

#include <string>

#include "policy/accounts/accounts.pb.h"

namespace mpp {

// For a terminal, in hours.
[[nodiscard]] std::string to_text(const AccountsReport& report);
// For a spreadsheet, in hours. No name becomes a formula, and none can move a terminal's cursor.
[[nodiscard]] std::string to_csv(const AccountsReport& report);

}  // namespace mpp
