#pragma once

#include <compare>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "policy/time.h"

namespace mpp {

// Days since 1970-01-01, in the policy's zone.
using DayNumber = int;
// By resource: an amount times the seconds for which it was held.
using HeldSeconds = std::map<std::string, double, std::less<>>;

// The names under which some use is summed. An empty one stands for none.
struct Payer {
  std::string framework;  // its name, so that the runs of one job are one account
  std::string principal, user, role, rule;
  std::vector<std::pair<std::string, std::string>> labels;  // each key of `accounting.labels`, and its value

  auto operator<=>(const Payer&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

// The use that has been counted since the last such batch.
struct Charged {
  std::map<DayNumber, std::map<Payer, HeldSeconds>> days;
  Time until;  // all use before this time is now counted, and none after it
};

}  // namespace mpp
