#pragma once

#include <string>
#include <vector>

namespace mpp {

using TableRow = std::vector<std::string>;

// For a terminal: every cell is made printable. Each column is as wide as its widest cell, and the last is
// not padded. A last line tells of `left_out` rows, if there are any.
[[nodiscard]] std::string table_text(std::vector<TableRow> rows, int left_out);

}  // namespace mpp
