#include <iostream>

#include "config/cases_file.h"
#include "config/file.h"
#include "config/policy_file.h"
#include "policy/text/words.h"
#include "proxy/commands/commands.h"

namespace mpp {
namespace {

void print_difference(const std::string& file, const Difference& difference) {
  const Expectation& expectation = *difference.expectation;
  std::cout << "     " << config::to_text({file, expectation.line, expectation.column, expectation.key})
            << '\n'
            << "       expected: " << words::printable(difference.expected) << '\n'
            << "       actual:   " << words::printable(difference.actual) << '\n';
  for (const std::string& note : difference.notes) std::cout << "       " << words::printable(note) << '\n';
}

}  // namespace

int test_command(const Options& options) {
  const config::LoadedPolicy policy = config::load_policy(options.policy_file);
  std::vector<config::Problem> problems = policy.problems;
  std::vector<config::Loaded<std::vector<Case>>> files;
  for (const std::string& path : options.case_files) {
    const auto& cases = files.emplace_back(config::load_with(config::parse_cases, path));
    problems.insert(problems.end(), cases.problems.begin(), cases.problems.end());
  }
  if (!problems.empty()) {
    std::cerr << config::to_text(problems) << '\n';
    return kExitFailed;
  }

  std::size_t passed = 0;
  std::size_t failed = 0;
  for (std::size_t index = 0; index < files.size(); ++index) {
    for (const config::Problem& warning : files[index].warnings)
      std::cout << config::warning_text(warning) << '\n';
    for (const Case& test : *files[index]) {
      const std::vector<Difference> differences = run_case(*policy, test, std::chrono::system_clock::now());
      ++(differences.empty() ? passed : failed);
      std::cout << (differences.empty() ? "ok   " : "FAIL ") << test.name << '\n';
      for (const Difference& difference : differences)
        print_difference(options.case_files[index], difference);
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return failed == 0 ? kExitFine : kExitFailed;
}

}  // namespace mpp
