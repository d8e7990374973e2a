#include "config/problem.h"

#include "policy/text/words.h"

namespace mpp::config {

std::string to_text(const Problem& problem) {
  std::string place = problem.file;
  if (problem.line > 0) place += ':' + std::to_string(problem.line) + ':' + std::to_string(problem.column);
  return words::printable(place + ": " + problem.message);
}

std::string warning_text(Problem warning) {
  warning.message.insert(0, "warning: ");
  return to_text(warning);
}

std::string to_text(std::span<const Problem> problems) {
  return words::join(problems, "\n", [](const Problem& problem) { return to_text(problem); });
}

}  // namespace mpp::config
