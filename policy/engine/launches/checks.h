#pragma once

#include <span>
#include <vector>

#include "policy/engine/decision.h"
#include "policy/engine/entry_in_force.h"
#include "policy/engine/launches/launch.h"

namespace mpp {

// Whether exceptions by task name lift the entry's checks and its `user`. The tasks of a group share a
// sandbox and namespaces, so each of them must be covered.
[[nodiscard]] bool is_exempt(const EntryInForce& in_force, const Launch& launch);

struct FailedCheck {
  const Entry* entry;
  Reason reason;
  std::string key;  // such as "tasks.max"
  std::string text;
};
// Every failure of every entry, in the entries' order. It takes the launch as `change_launch` left it.
[[nodiscard]] std::vector<FailedCheck> failed_checks(std::span<const EntryInForce> entries,
                                                     const Launch& launch);
// The same as refusals, each of which starts with its key.
[[nodiscard]] std::vector<Decision> check_launch(std::span<const EntryInForce> entries, const Launch& launch);

// What the entry's checks do, as in "forbids privileged, root", each with its reason for a refusal.
[[nodiscard]] std::vector<std::pair<Reason, std::string>> describe_checks(const Entry& entry);

// Whether it forbids `root` or `privileged`. Either closes the ways to make a root program serve a task.
[[nodiscard]] inline bool keeps_tasks_from_root(const Entry& entry) {
  return entry.container && (entry.container->forbid_privileged() || entry.container->forbid_root());
}

// Whether the entry has a key that changes or checks a launch.
[[nodiscard]] bool governs_launches(const Entry& entry);

}  // namespace mpp
