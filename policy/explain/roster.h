#pragma once

#include <string_view>
#include <vector>

#include "policy/explain/recent_findings.h"
#include "policy/explain/report.pb.h"
#include "policy/protocol/governor.h"

namespace mpp {

// A framework that an administrator may ask about. It points into the governor and the recent findings.
struct RosterEntry {
  // Those that most need attention come first.
  enum class State {
    kStarved,
    kBarred,
    kRejected,
    kHeld,
    kWaiting,
    kUngoverned,
    kAway,
    kSubscribed,
    kSuppressed
  };

  State state;
  const mesos::FrameworkInfo* info;
  std::string_view id;                      // may be empty for a rejected one
  const FrameworkRecord* record = nullptr;  // null for an ungoverned one
  const Session* session = nullptr;
  const RecentFindings::Rejection* rejection = nullptr;

  bool operator<(const RosterEntry& other) const;
};

[[nodiscard]] std::string_view name_of(RosterEntry::State state);

// Every framework that is subscribed, away, lately rejected or only at the master, in no order.
[[nodiscard]] std::vector<RosterEntry> roster(const Governor& governor, const RecentFindings& recent,
                                              Time now);

// Keeps the frameworks that have each word of `filter` in their name, id, state, principal or user, or in one
// of their roles, rules or guards. It ignores case.
void keep_found(std::vector<RosterEntry>& entries, std::string_view filter, const Governor& governor);

struct Placement {
  const Policy* policy;
  const Rule* rule;              // null for an ungoverned framework
  const Terms* terms = nullptr;  // null for a rejected one too
};
[[nodiscard]] Placement placement_of(const RosterEntry& entry, const Governor& governor);

[[nodiscard]] report::Framework summary_of(const RosterEntry& entry, const Governor& governor);

}  // namespace mpp
