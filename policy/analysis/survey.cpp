#include "policy/analysis/survey.h"

#include <set>

#include "policy/engine/resolve.h"

namespace mpp {

Survey::Survey(std::shared_ptr<const Policy> loaded, const ClusterView::State& state, Time time)
    : policy(std::move(loaded)),
      now(time),
      frameworks(presume_frameworks(policy, state, now)),
      ledgers(no_storage, {}, [this](const std::string& id, const std::string& role) {
        const PresumedFramework* framework = find_in(frameworks, id);
        return framework ? charges_of(framework->terms, framework->record, role, now)
                         : ungoverned_charges(policy, role);
      }) {
  ledgers.follow_policy(*policy);
  view.reset(state, now);
  if (policy->reservations.empty()) return;
  mesos::OperatorResponse::GetAgents agents;
  for (const auto& [id, agent] : view.agents()) *agents.add_agents() = agent.message();
  reservations = plan_reservations(*policy, Listing(agents), {.now = now});
}

void Survey::warn_of_tasks(const Place& place, const std::string& before, const TaskRows& tasks,
                           const std::string& after) {
  std::set<std::string> names;
  for (const report::Check::Task& task : tasks) names.insert(words::quote(task.task()));
  warn(place, before + words::count(tasks.size(), "running task") + after + ": " + words::some_of(names, 3));
}

}  // namespace mpp
