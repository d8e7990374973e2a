// The running tasks that a policy would end.

#include <algorithm>

#include "policy/analysis/survey.h"
#include "policy/ending/ending.h"
#include "policy/text/durations.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// The tasks that one key would end, or for `reclaim` could not end, and the words of the warning about them.
struct EndedTasks {
  Place place;
  std::string before, after;
  TaskRows rows = {};
};
using EndedTasksByKey = std::map<OwnKills::Cause, EndedTasks>;

report::Check::Task& add_ended_task(const Survey& survey, const TaskList::Entry& task,
                                    const OwnKills::Cause& key, const EndedTasks& warning,
                                    EndedTasksByKey& ended) {
  report::Check::Task& row = ended.try_emplace(key, warning).first->second.rows.emplace_back();
  row.set_entry(key.first);
  row.set_key(std::string(name_of(key.second)));
  row.set_framework_id(task.first.first);
  if (const auto* framework = find_in(survey.frameworks, task.first.first))
    row.set_framework(framework->info().name());
  row.set_task_id(task.first.second);
  row.set_task(task.second.name);
  if (const KnownAgent* agent = survey.view.agent(task.second.agent_id)) row.set_agent(agent->hostname());
  return row;
}

void survey_run_times_and_reclaim(const Survey& survey, const PresumedFramework& framework,
                                  EndedTasksByKey& ended) {
  RunTimeLimits limits(survey.ledgers, framework.record, *framework.terms, survey.now);
  for (const TaskList::Entry* task : survey.view.tasks().of_framework(framework.info().id().value())) {
    for (const auto& [entry, at] : limits.passed(*task, survey.now)) {
      const EndedTasks warning{
          entry->place, audited_title_of(*entry) + " would end ",
          " at once, as they have passed its max_run_time of " + duration_text(*entry->tasks.max_run_time)};
      add_ended_task(survey, *task, {entry->name, EndRecord::MAX_RUN_TIME}, warning, ended)
          .set_audit(entry->audit);
      if (!entry->audit) break;
    }
    const RoleTerms* role = framework.role_now_called(task->second.footprint->role);
    if (!role || !has_volume(survey.ledgers, {task})) continue;
    for (const Bound& bound : role->bounds) {
      if (!bound.limit || !bound.limit->reclaim) continue;
      const EndedTasks warning{
          bound.limit->reclaim->place,
          "the 'reclaim' of " + words::quote(bound.entry->name) + " cannot take back what ",
          " with persistent volumes hold, and would end their frameworks' other tasks instead"};
      add_ended_task(survey, *task, {bound.entry->name, EndRecord::RECLAIM}, warning, ended);
    }
  }
}

// The tasks that `evict_after` would choose now, if all frameworks came through the proxy.
void survey_evictions(const Survey& survey, EndedTasksByKey& ended) {
  const auto endable = [&](const TaskUnit& unit) {
    return has_volume(survey.ledgers, unit) ? Endable::kNo : Endable::kYes;
  };
  std::set<std::string> claimed;
  for (const ReservationShortfall& shortfall : survey.reservations.shortfalls) {
    const ReservationRule& entry = *reservation_named(*survey.policy, shortfall.name);
    std::size_t missing = entry.evict_after ? shortfall.unclaimed : 0;
    for (auto site = shortfall.candidates.begin(); missing > 0 && site != shortfall.candidates.end();
         ++site) {
      const auto units =
          units_to_evict(survey.ledgers, site->agent, claim_for(entry, *site, survey.now), endable);
      if (!units || !claimed.insert(site->agent).second) continue;
      --missing;
      const EndedTasks warning{
          entry.place, "reservation " + words::quote(entry.name) + " would end ",
          " that do not end by themselves within its evict_after of " + duration_text(*entry.evict_after)};
      for (const TaskUnit& unit : *units) {
        for (const TaskList::Entry* task : unit)
          add_ended_task(survey, *task, {entry.name, EndRecord::EVICT_AFTER}, warning, ended)
              .set_after_seconds(to_seconds(*entry.evict_after));
      }
    }
  }
}

}  // namespace

void survey_ended_tasks(Survey& survey) {
  EndedTasksByKey ended;
  for (const auto& [id, framework] : survey.frameworks)
    survey_run_times_and_reclaim(survey, framework, ended);
  survey_evictions(survey, ended);
  for (const auto& [key, tasks] : ended) {
    survey.warn_of_tasks(tasks.place, tasks.before, tasks.rows, tasks.after);
    if (key.second != EndRecord::RECLAIM)
      survey.out.mutable_ended_tasks()->Add(tasks.rows.begin(), tasks.rows.end());
  }
}

}  // namespace mpp
