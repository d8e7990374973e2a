#include <iostream>

#include "policy/accounts/account_book.h"
#include "policy/accounts/accounts_text.h"
#include "policy/explain/explain.h"
#include "policy/explain/usage_report.h"
#include "policy/text/words.h"
#include "proxy/admin/api.h"
#include "proxy/commands/ask_proxy.h"
#include "proxy/commands/commands.h"

namespace mpp {
namespace {

int print_accounts(const Options& options) {
  std::string query = "by=" + http::percent_encode(options.by) + "&since=" + options.since;
  if (!options.until.empty()) query += "&until=" + options.until;
  AccountsReport report;
  const std::string json =
      ask_admin_listener(options, {.path = std::string(kAccountsPath), .query = query}, report);
  std::cout << (options.json ? json : options.csv ? to_csv(report) : to_text(report));
  for (const std::string& note : report.notes()) std::cerr << words::printable(note) << '\n';
  return kExitFine;
}

}  // namespace

int explain_command(const Options& options) {
  const http::Request request{.path = std::string(options.mine ? kOwnExplanationsPath : kExplanationsPath),
                              .query = "framework=" + http::percent_encode(options.framework)};
  report::Explanations explanations;
  const std::string json = options.mine ? ask_framework_listener(options, request, explanations)
                                        : ask_admin_listener(options, request, explanations);
  std::cout << (options.json ? json : to_text(explanations));
  return kExitFine;
}

int usage_command(const Options& options) {
  if (!options.since.empty()) return print_accounts(options);
  report::Usage usage;
  const std::string json = ask_admin_listener(
      options, {.path = std::string(kUsagePath), .query = "by=" + http::percent_encode(options.by)}, usage);
  std::cout << (options.json ? json : to_text(usage));
  return kExitFine;
}

std::string grouping_error(const std::string& by) {
  return Grouping::parse(by) ? "" : "it must be " + std::string(kGroupings);
}

std::string date_error(const std::string& date) {
  return parse_date(date) ? "" : "it must be a date such as 2027-01-31";
}

}  // namespace mpp
