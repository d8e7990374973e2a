#pragma once

#include "policy/rules/policy.h"

namespace mpp {

// Takes the place of the audited entry in the trial that switches all of them on at once. A policy file
// cannot use its name.
[[nodiscard]] inline const Entry& all_audited() {
  static const Entry entry{.name = "(all audited)", .audit = true};
  return entry;
}

// Whether `entry` is one that the trial of `audited` switches on.
[[nodiscard]] inline bool is_tried(const Entry& entry, const Entry* audited) {
  return &entry == audited || (entry.audit && audited == &all_audited());
}

}  // namespace mpp
