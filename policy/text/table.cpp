#include "policy/text/table.h"

#include <algorithm>

#include "policy/text/words.h"

namespace mpp {

std::string table_text(std::vector<TableRow> rows, int left_out) {
  const auto width_of = [](const std::string& cell) {
    return static_cast<std::size_t>(
        std::ranges::count_if(cell, [](char byte) { return (byte & 0xc0) != 0x80; }));
  };
  constexpr std::size_t kWidestPadding = 60;  // so that one long name does not widen every row
  std::vector<std::size_t> widths(rows.front().size());
  for (TableRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = words::printable(row[column]);
      widths[column] = std::max(widths[column], std::min(width_of(row[column]), kWidestPadding));
    }
  }
  std::string text;
  for (const TableRow& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += row[column];
      text.append(widths[column] - std::min(widths[column], width_of(row[column])) + 2, ' ');
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  if (left_out > 0) text += "and " + std::to_string(left_out) + " more\n";
  return text;
}

}  // namespace mpp
