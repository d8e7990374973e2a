#include "policy/accounts/accounts_text.h"

#include <array>
#include <charconv>
#include <set>

#include "policy/text/table.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// The header, and then each account.
std::vector<TableRow> hours_table(const AccountsReport& report, int decimals) {
  std::set<std::string> others;
  for (const AccountsReport::Account& account : report.accounts()) {
    for (const auto& entry : account.seconds()) others.insert(entry.first);
  }
  std::vector<std::string> resources{"cpus", "mem"};
  for (const std::string& name : resources) others.erase(name);
  resources.insert(resources.end(), others.begin(), others.end());

  std::vector<TableRow> rows{{report.by()}};
  for (const std::string& name : resources) rows[0].push_back(name + "_hours");
  for (const AccountsReport::Account& account : report.accounts()) {
    TableRow& row = rows.emplace_back(TableRow{account.name()});
    for (const std::string& name : resources) {
      const auto found = account.seconds().find(name);
      const double hours = found == account.seconds().end() ? 0 : found->second / 3600;
      std::array<char, 400> digits{};
      char* const start = digits.data();
      row.emplace_back(
          start, std::to_chars(start, start + digits.size(), hours, std::chars_format::fixed, decimals).ptr);
    }
  }
  return rows;
}

std::string csv_cell(const std::string& text) {
  const std::string_view start = words::trim(text).substr(0, 1);
  const bool formula = (!start.empty() && std::string_view("=+-@").find(start) != std::string_view::npos) ||
                       text.starts_with('\t') || text.starts_with('\r');
  std::string cell = formula ? "'" : "";
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t kept = std::min(text.find_first_of("\"\t\r\n", at), text.size());
    cell += words::printable(std::string_view(text).substr(at, kept - at));
    if (kept < text.size()) cell.append(text[kept] == '"' ? 2 : 1, text[kept]);
    at = kept + 1;
  }
  // Some spreadsheets split at a semicolon or a tab.
  return cell.find_first_of(",;\"\t\r\n") == std::string::npos ? cell : '"' + cell + '"';
}

}  // namespace

std::string to_text(const AccountsReport& report) {
  std::vector<TableRow> rows = hours_table(report, 3);
  for (TableRow& row : rows) {
    if (row.front().empty()) row.front() = "(none)";
  }
  return "From " + report.since() + " to " + report.until() + ", both included (" + report.timezone() +
         "). Memory and disk are in MB hours.\n\n" +
         (report.accounts().empty() ? "Nobody held anything.\n" : table_text(std::move(rows), 0));
}

std::string to_csv(const AccountsReport& report) {
  std::string text;
  for (TableRow& row : hours_table(report, 6)) {
    for (std::string& cell : row) cell = csv_cell(cell);
    text += words::join(row, ",") + '\n';
  }
  return text;
}

}  // namespace mpp
