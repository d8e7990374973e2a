#pragma once

// The keys of a rule or a guard, as the warnings, `check`, `explain` and the status page know them.

#include <string>
#include <vector>

#include "policy/rules/policy.h"

namespace mpp {

struct Key {
  enum Trait {
    kNone,
    kRestricts,  // it takes something away from a framework, which might like to escape it
    kUnaudited,  // `mode: audit` reports nothing for it, as it decides no single offer or launch
  };

  std::string name;  // as in the policy file; for a check of launches, only its section
  int traits;
  std::string effect;  // as in "forbids privileged, root"; empty where other keys or other reports tell it
};

// The keys that are set, but for those that say whom the entry applies to, and `reject`. A list gives one for
// each item.
[[nodiscard]] std::vector<Key> keys_of(const Entry& entry);
// Their effects, and then a guard's exceptions.
[[nodiscard]] std::vector<std::string> effects_of(const Entry& entry);

// The keys of `match` that hold patterns, which are all but `labels` and `source`.
struct PatternKey {
  const char* name;
  Patterns Match::*patterns;
  bool may_be_absent = false;  // a framework may have no value for it, and then not even "*" matches
};
inline constexpr PatternKey kPatternKeys[] = {{"id", &Match::id, true},
                                              {"name", &Match::name},
                                              {"principal", &Match::principal, true},
                                              {"user", &Match::user},
                                              {"role", &Match::role},
                                              {"rule", &Match::rule},
                                              {"listener", &Match::listener},
                                              {"certificate", &Match::certificate, true}};

struct MatchKey {
  std::string name;          // as in "user" or "label 'team'"
  const Patterns* patterns;  // null for `source`
};
// The keys that are set.
[[nodiscard]] std::vector<MatchKey> keys_of(const Match& match);

// The `match` of a rule or a guard, or one of a guard's exceptions.
struct PlacedMatch {
  const Match& match;
  const Place& place;
  std::string subject;  // as in "an exception of guard 'g'"
};
[[nodiscard]] std::vector<PlacedMatch> matches_of(const Policy& policy);

}  // namespace mpp
