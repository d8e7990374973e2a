// `tasks.max`: the most that one task or one group may have, with a new executor.

#include <cmath>

#include "policy/engine/launches/check.h"

namespace mpp {
namespace {

bool limits_size(const Entry& entry) { return !entry.tasks.max.empty(); }

std::string describe_size(const Entry& entry) {
  return "allows a task at most " + amounts_text(entry.tasks.max);
}

void check_size(const Entry& entry, const LaunchFacts& facts, Offences& offences) {
  const auto excess = [&](const std::string& name, Milli amount) {
    return (amount >= to_milli(HUGE_VAL) ? "any amount of" : milli_text(amount)) + ' ' + name +
           ", and the most is " + milli_text(entry.tasks.max.at(name));
  };
  for (const auto& [name, most] : entry.tasks.max) {
    if (const Milli held = amount_in(facts.size, name); held > most)
      offences.add(std::string(facts.group ? "the group" : "the task") + " may take " + excess(name, held));
    for (const PartFacts& part : facts.parts) {
      for (const DockerSize& size : part.docker_sizes) {
        if (size.resource != name || to_milli(size.amount) <= most) continue;
        offences.add(part,
                     size.source + " lets its Docker container take " + excess(name, to_milli(size.amount)));
      }
    }
  }
}

}  // namespace

extern constexpr LaunchCheck kSizeCheck = {"tasks.max", Reason::kTasks, limits_size, describe_size,
                                           check_size};

}  // namespace mpp
