#include "policy/explain/ending_status.h"

#include <algorithm>

#include "policy/ending/ending.h"
#include "policy/explain/limit_status.h"
#include "policy/explain/reporting.h"

namespace mpp {

std::vector<report::Status::Ending> ending_rows(const Policy& policy, const Governor* governor, Time now) {
  std::map<OwnKills::Cause, report::Status::Ending> rows;
  for (const OwnKills::Cause& key : ending_keys(policy)) rows[key];
  const auto add_pending = [&](const OwnKills::Cause& cause, int tasks, Time since) {
    report::Status::Ending& row = rows[cause];
    row.set_pending(row.pending() + tasks);
    row.set_wait_seconds(std::max(row.wait_seconds(), to_seconds(now - since)));
  };
  if (governor != nullptr) {
    const Ending& ending = governor->ending();
    for (const auto& [cause, tally] : ending.kills().tallies())
      rows[cause].set_ended(static_cast<std::int64_t>(tally.ended));
    for (const auto& [task, mark] : ending.kills().marks()) {
      const EndRecord& record = mark.record;
      if (!record.has_over())
        add_pending({record.entry(), record.reason()}, 1, from_stored(record.decided()));
    }
    for (const auto& [entry, overdue] : ending.run_times().overdue())
      add_pending({entry, EndRecord::MAX_RUN_TIME}, overdue.tasks, overdue.since);
  }
  std::vector<report::Status::Ending> all;
  for (auto& [cause, row] : rows) {
    row.set_rule(cause.first);
    row.set_reason(std::string(name_of(cause.second)));
    if (governor != nullptr && cause.second == EndRecord::RECLAIM) note_reclaim(*governor, now, row);
    all.push_back(std::move(row));
  }
  return all;
}

void report_ending(const Governor& governor, Time now, report::Status& out) {
  constexpr int kMostListed = 200;
  for (report::Status::Ending& row : ending_rows(*governor.policy(), &governor, now))
    *out.add_endings() = std::move(row);
  for (const auto& [id, claim] : governor.ending().claims()) {
    if (out.claims_size() == kMostListed) {
      out.set_claims_left_out(out.claims_left_out() + 1);
      continue;
    }
    report::Status::Claim& row = *out.add_claims();
    row.set_agent_id(id);
    if (const KnownAgent* agent = governor.view().agent(id)) row.set_agent(clipped(agent->hostname()));
    if (claim.framework.empty()) {
      row.set_reservation(claim.entry);
    } else {
      row.set_rule(claim.entry);
      row.set_framework_id(clipped(claim.framework));
      row.set_framework(clipped(framework_info(governor, claim.framework).name()));
    }
    row.set_since(epoch_seconds(claim.since));
    const Occupation occupation = occupation_of(governor.ledgers(), id, claim);
    write_amounts(occupation.missing, *row.mutable_missing());
    row.set_tasks(static_cast<int>(occupation.tasks.size()));
    if (const Time due = ReservationClaims::eviction_time(claim, *governor.policy()); due != Time::max())
      row.set_evicts(epoch_seconds(due));
  }
}

}  // namespace mpp
