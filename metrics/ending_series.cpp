#include <algorithm>
#include <map>

#include "metrics/series.h"
#include "policy/ending/ending.h"
#include "policy/explain/ending_status.h"

namespace mpp {
namespace {

struct ClaimCounts {
  int agents = 0;
  Duration longest_stall{};
};

// By the name of the reservation, or of the waiting frameworks' rule.
std::map<std::string_view, ClaimCounts> count_claims(const Policy& policy, const Governor* governor,
                                                     Time now) {
  std::map<std::string_view, ClaimCounts> counts;
  for (const ReservationRule& entry : policy.reservations) counts[entry.name];
  for (const Rule& rule : policy.rules) {
    if (rule.offers.first_pick) counts[rule.name];
  }
  if (governor == nullptr) return counts;
  for (const auto& [agent, claim] : governor->ending().claims()) {
    ClaimCounts& counted = counts[claim.entry];
    ++counted.agents;
    counted.longest_stall = std::max(counted.longest_stall, now - claim.stalled_since);
  }
  return counts;
}

}  // namespace

void expose_ending(Exposition& out, const Policy& policy, const Governor* governor, Time now) {
  const auto rows = ending_rows(policy, governor, now);
  out.counter("tasks_ended_total",
              "Tasks for which the proxy has sent KILL, by the key or order that says so.");
  for (const auto& row : rows) out.add({{"rule", row.rule()}, {"reason", row.reason()}}, row.ended());
  out.gauge("task_end_wait_seconds", "The longest that a task which still runs has been due to end.");
  for (const auto& row : rows) out.add({{"rule", row.rule()}, {"reason", row.reason()}}, row.wait_seconds());
  out.gauge("reclaim_blocked_frameworks",
            "Frameworks below their share for which nothing can be taken back.");
  for (const auto& row : rows) {
    if (row.reason() == name_of(EndRecord::RECLAIM)) out.add({{"rule", row.rule()}}, row.blocked());
  }

  const auto claims = count_claims(policy, governor, now);
  out.gauge("claimed_agents", "Agents that are being emptied for a reservation, or for a rule's frameworks.");
  for (const auto& [name, counted] : claims) out.add({{"rule", name}}, counted.agents);
  out.gauge("claim_stall_seconds",
            "The longest that one of those claims has gone with nothing coming free, on whichever agent.");
  for (const auto& [name, counted] : claims) out.add({{"rule", name}}, to_seconds(counted.longest_stall));
}

}  // namespace mpp
