#include "proxy/commands/check.h"

#include <algorithm>
#include <iostream>
#include <set>
#include <stdexcept>
#include <tuple>

#include "config/problem.h"
#include "policy/analysis/survey.h"
#include "policy/text/words.h"
#include "proxy/commands/commands.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

// The config's first, and then the policy's by line. A list that several rules share by an alias warns once.
std::vector<config::Problem> all_warnings(const Checked& checked, const std::string& policy_file) {
  std::set<std::tuple<int, int, std::string>> distinct;
  for (const auto& [place, text] : checked.warnings) distinct.emplace(place.line, place.column, text);
  std::vector<config::Problem> all = checked.config_warnings;
  for (const auto& [line, column, text] : distinct) all.push_back({policy_file, line, column, text});
  return all;
}

void add_problems(const std::vector<config::Problem>& problems,
                  google::protobuf::RepeatedPtrField<report::Check::Problem>& out) {
  for (const config::Problem& problem : problems) {
    report::Check::Problem& row = *out.Add();
    row.set_file(problem.file);
    row.set_text(problem.message);
    if (problem.line == 0) continue;
    row.set_line(problem.line);
    row.set_column(problem.column);
  }
}

void print_check(const report::Check& report, const std::vector<config::Problem>& warnings,
                 const std::vector<config::Problem>& errors) {
  std::cout << to_text(report.cluster());
  for (const std::string& note : report.unchecked()) std::cout << words::printable(note) << '\n';
  for (const config::Problem& warning : warnings) std::cout << config::warning_text(warning) << '\n';
  const std::string file = words::printable(report.file());
  if (!errors.empty()) {
    std::cerr << config::to_text(errors) << '\n';
  } else if (!report.ok()) {
    std::cerr << file << ": " << words::count(warnings.size(), "warning") << ", and --strict allows none\n";
  } else {
    const auto guards = static_cast<std::size_t>(report.guards());
    std::cout << file << ": ok, " << words::count(report.rules(), "rule")
              << (guards == 0 ? "" : ", " + words::count(guards, "guard"))
              << (warnings.empty() ? "" : ", " + words::count(warnings.size(), "warning")) << '\n';
  }
}

}  // namespace

int check_command(const Options& options) {
  const Time now = std::chrono::system_clock::now();
  Checked checked = check_files(options, now);
  report::Check& report = checked.report;
  try {
    if (checked.errors.empty()) check_cluster(options, now, checked);
  } catch (const std::runtime_error& error) {
    if (!options.json) throw;
    checked.errors.push_back({.file = options.policy_file, .message = error.what()});
  }

  const std::vector<config::Problem> warnings = all_warnings(checked, options.policy_file);
  report.set_file(options.policy_file);
  report.set_ok(checked.errors.empty() && (warnings.empty() || !options.strict));
  if (checked.policy) {
    report.set_rules(static_cast<int>(checked.policy->rules.size()));
    report.set_guards(static_cast<int>(checked.policy->guards.size()));
  }
  if (options.json) {
    add_problems(checked.errors, *report.mutable_errors());
    add_problems(warnings, *report.mutable_warnings());
    std::cout << wire::encode(report, wire::Encoding::kJson) << '\n';
  } else {
    print_check(report, warnings, checked.errors);
  }
  return report.ok() ? kExitFine : kExitFailed;
}

}  // namespace mpp
