#pragma once

#include <span>
#include <string>
#include <vector>

#include "policy/engine/decision.h"
#include "policy/engine/entry_in_force.h"
#include "policy/engine/launches/launch.h"

namespace mpp {

struct Changed {
  Decision refusal;                // the rule's conversion failed, and the launch is unusable
  std::vector<const Entry*> by;    // the entries that changed something
  std::vector<std::string> notes;  // what may work otherwise after the rule's conversion, for the log
};

// Whether the entry has a `user` beside `forbid: [root]`.
[[nodiscard]] bool replaces_root(const Entry& entry);

// Edits the tasks and a new executor in place: the rule's conversion, then each entry's `mirrors`, `user`
// and `set_` keys, and last the variables that must not reach root. The rule is entries[0], and the guards
// follow in order. `record` gets what `repeat_changes` needs. The executor inside a group's task is left to
// the caller.
[[nodiscard]] Changed change_launch(std::span<const EntryInForce> entries, const Launch& launch,
                                    ExecutorRecord& record);

// Changes an executor as it was changed at its first launch, with which the master compares it.
[[nodiscard]] Decision repeat_changes(const ExecutorRecord& record, const mesos::FrameworkInfo& framework,
                                      mesos::ExecutorInfo& executor, bool group);

}  // namespace mpp
