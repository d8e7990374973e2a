#pragma once

// One check of a launch. Each is defined in a file of its own, and listed in checks.cpp.

#include <cstddef>
#include <string>
#include <vector>

#include "policy/engine/launches/facts.h"
#include "policy/engine/reason.h"
#include "policy/rules/policy.h"

namespace mpp {

// What one check objects to in one launch. The framework reads it, so it names no real role.
class Offences {
 public:
  void add(std::string text);
  void add(const PartFacts& part, const std::string& text);

  [[nodiscard]] bool empty() const { return shown_.empty(); }
  // The first few, and how many more there are.
  [[nodiscard]] std::string text() const;

 private:
  std::vector<std::string> shown_;
  std::size_t more_ = 0;
};

struct LaunchCheck {
  const char* key;  // starts the refusal
  Reason reason;
  bool (*is_set_in)(const Entry& entry);
  // What it does there, as in "forbids root". Null for one that only backs the others up.
  std::string (*describe)(const Entry& entry);
  void (*run)(const Entry& entry, const LaunchFacts& facts, Offences& offences);
};

}  // namespace mpp
