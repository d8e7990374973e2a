#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "policy/cluster/ledgers.h"
#include "policy/engine/cluster_context.h"
#include "policy/findings.h"
#include "policy/protocol/framework_registry.h"

namespace mpp {

// What the parts of Ending work with. All of it outlives them.
struct EndingSurroundings {
  Ledgers& ledgers;
  const FrameworkRegistry& frameworks;
  FirstPicks& first_picks;
  Findings& findings;
  Archive& archive;
  // Whether calls can be sent in this framework's name: it has a subscribed session.
  std::function<bool(const std::string& framework)> is_present;

  // Reports a finding about a task, if its framework comes through the proxy.
  void report(Finding::Kind kind, const TaskKey& task, const Entry& entry, std::string_view reason,
              std::string_view detail) const {
    const auto terms = frameworks.terms(task.first);
    if (!terms) return;
    findings.report({kind, *frameworks.record(task.first), *terms->policy, *terms->rule, entry, reason,
                     task.second, detail, nullptr, true, terms.get()});
  }
};

// Times as ending.proto has them.
[[nodiscard]] inline std::int64_t to_stored(Time time) {
  return std::chrono::duration_cast<std::chrono::nanoseconds>(time.time_since_epoch()).count();
}
[[nodiscard]] inline Time from_stored(std::int64_t time) {
  return Time(std::chrono::duration_cast<Duration>(std::chrono::nanoseconds(time)));
}

}  // namespace mpp
