// Many state machines against a model of the master, on a fake clock. tests/README.md says how to run more
// seeds, and how to trace one.

#include "tests/unit/policy/simulation/simulation.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace mpp::simulation {
namespace {

#ifdef NDEBUG
constexpr std::uint64_t kUsualFaults = 20'000;
#else
constexpr std::uint64_t kUsualFaults = 1'300;  // under the sanitizers
#endif

std::uint64_t setting(const char* variable, std::uint64_t otherwise) {
  const char* text = std::getenv(variable);
  return text ? std::stoull(text) : otherwise;
}

TEST(Simulation, KeepsEveryPromise) {
  constexpr int kMostFailures = 20;
  const bool tracing = setting("SIMULATE_TRACE", 0) > 0;
  const std::uint64_t first = tracing ? setting("SIMULATE_TRACE", 0) : setting("SIMULATE_FROM", 1);
  const std::uint64_t wanted = tracing ? 1 : setting("SIMULATE_FAULTS", kUsualFaults);
  std::uint64_t seed = first;
  std::uint64_t faults = 0;
  for (int failures = 0; faults < wanted && failures < kMostFailures; ++seed) {
    Simulation simulation(seed, tracing);
    try {
      simulation.run();
    } catch (const std::exception& broken) {
      ++failures;
      ADD_FAILURE() << "SIMULATE_TRACE=" << seed << ": " << broken.what();
    }
    faults += static_cast<std::uint64_t>(std::max(simulation.faults(), 1));
  }
  std::cout << faults << " faults injected, in the seeds " << first << " to " << seed - 1 << '\n';
}

}  // namespace
}  // namespace mpp::simulation
