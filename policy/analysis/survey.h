#pragma once

// What `check` finds when it compares a policy with a real cluster. Each part is in a file of its own.

#include <string>

#include "policy/analysis/check_report.pb.h"
#include "policy/analysis/presumptions.h"
#include "policy/analysis/warnings.h"
#include "policy/cluster/ledgers.h"
#include "policy/cluster/reservation_plan.h"
#include "policy/engine/cluster_context.h"
#include "policy/mesos/operator_details.pb.h"

namespace mpp {

using TaskRows = std::vector<report::Check::Task>;

// The cluster as the proxy would see it if all of its frameworks came through it, and the findings so far.
struct Survey {
  Survey(std::shared_ptr<const Policy> loaded, const ClusterView::State& state, Time time);

  void warn(const Place& place, std::string text) { warnings.push_back({place, std::move(text)}); }
  // As in "BEFORE 2 running tasks AFTER: 'a', 'b'".
  void warn_of_tasks(const Place& place, const std::string& before, const TaskRows& tasks,
                     const std::string& after);

  const std::shared_ptr<const Policy> policy;
  const Time now;
  const PresumedFrameworks frameworks;
  Archive no_storage;  // the ledgers need one, and this one keeps nothing
  Ledgers ledgers;
  ClusterView& view = ledgers.view;
  const IdleCluster idle{policy, view};
  ReservationPlan reservations;  // the first plan that `serve` would make

  report::Check::Cluster out;  // what `check` prints
  std::vector<Warning> warnings;
  std::vector<Warning> errors;  // `serve` refuses the policy for these
};

// The agents that each rule and guard reaches, names that no agent has, and quotas and reservations that do
// not fit.
void survey_agents(Survey& survey);
// What would change for each running framework.
void survey_frameworks(Survey& survey, const MasterAbilities& master);
// The running frameworks that would be rejected, and each value in a `match` that fits none of them and is
// close to one that does.
void survey_matches(Survey& survey);
// The running frameworks that would be cut off from their persistent volumes. That is only a warning where it
// depends on what the master does not tell.
void survey_volumes(Survey& survey);
// The running tasks whose next launch would be refused, or would get another user although they have volumes.
void survey_tasks(Survey& survey, const ClusterView::State& state);
// The running tasks that would be ended, and each `reclaim` over tasks that have volumes.
void survey_ended_tasks(Survey& survey);
// Those who hold more than a limit or a quota allows, and each `reclaim` whose total is the whole cluster.
void survey_limits(Survey& survey);
// The agents whose own flags defeat what an entry forbids.
using FlagsByAgent = std::map<std::string, mesos::AgentFlags>;  // by the agent's id
void survey_agent_flags(Survey& survey, const FlagsByAgent& flags);

// As in "if it were enforced, guard 'g'".
[[nodiscard]] inline std::string audited_title_of(const Entry& entry) {
  return (entry.audit ? "if it were enforced, " : "") + title_of(entry);
}

// What `check` prints of a cluster. Each part ends with an empty line.
[[nodiscard]] std::string to_text(const report::Check::Cluster& cluster);

}  // namespace mpp
