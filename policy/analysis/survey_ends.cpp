// The running tasks that a policy would end.

#include <algorithm>

#include "policy/analysis/presumptions.h"
#include "policy/analysis/survey.h"
#include "policy/ending/ending.h"
#include "policy/text/durations.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

class EndSurvey {
 public:
  explicit EndSurvey(Survey& survey) : survey_(survey) {}

  void run() {
    for (const auto& [id, framework] : survey_.frameworks) survey_framework(id, framework);
    survey_claims();
    for (auto& [key, group] : groups_) {
      std::set<std::string> names;
      for (Row& row : group.rows) {
        names.insert(words::quote(row.task()));
        if (group.ends) *survey_.out.add_ended_tasks() = std::move(row);
      }
      survey_.warn(group.place, group.before + words::count(group.rows.size(), "running task") + group.after +
                                    ": " + words::some_of(names, 3));
    }
  }

 private:
  using Row = report::Check::Task;
  // One warning, about some tasks.
  struct Group {
    Place place;
    std::string before, after;  // its words around their number
    bool ends = true;
    std::vector<Row> rows = {};
  };

  Row& add(const std::string& entry, EndRecord::Reason reason, const Group& group,
           const TaskList::Entry& task) {
    Row& row = groups_.try_emplace({entry, reason}, group).first->second.rows.emplace_back();
    row.set_entry(entry);
    row.set_key(std::string(name_of(reason)));
    row.set_framework_id(task.first.first);
    if (const auto* framework = ledgers_.view.framework(task.first.first))
      row.set_framework(framework->framework_info().name());
    row.set_task_id(task.first.second);
    row.set_task(task.second.name);
    if (const KnownAgent* agent = ledgers_.view.agent(task.second.agent_id)) row.set_agent(agent->hostname());
    return row;
  }

  void survey_framework(const std::string& id, const PresumedFramework& framework) {
    RunTimeLimits limits(ledgers_, framework.record, *framework.terms, now_);
    for (const TaskList::Entry* task : ledgers_.view.tasks().of_framework(id)) {
      const RoleTerms* role = framework.role_now_called(task->second.footprint->role);
      for (const auto& [entry, at] : limits.passed(*task, now_)) {
        const std::string after =
            " at once, as they have passed its max_run_time of " + duration_text(*entry->tasks.max_run_time);
        add(entry->name, EndRecord::MAX_RUN_TIME,
            {entry->place, audited_title_of(*entry) + " would end ", after}, *task)
            .set_audit(entry->audit);
        if (!entry->audit) break;
      }
      if (!role || !has_volume(ledgers_, {task})) continue;
      for (const Bound& bound : role->bounds) {
        if (!bound.limit || !bound.limit->reclaim) continue;
        add(bound.entry->name, EndRecord::RECLAIM,
            {bound.limit->reclaim->place,
             "the 'reclaim' of " + words::quote(bound.entry->name) + " cannot take back what ",
             " with persistent volumes hold, and would end their frameworks' other tasks instead", false},
            *task);
      }
    }
  }

  // As the proxy would choose them now, if all frameworks come through it.
  void survey_claims() {
    if (std::ranges::none_of(policy_.reservations,
                             [](const auto& entry) { return entry.evict_after.has_value(); }))
      return;
    mesos::OperatorResponse::GetAgents agents;
    for (const auto& [id, agent] : ledgers_.view.agents()) *agents.add_agents() = agent.message();
    const auto endable = [&](const TaskUnit& unit) {
      return has_volume(ledgers_, unit) ? Endable::kNo : Endable::kYes;
    };
    std::set<std::string> claimed;
    const ReservationPlan plan = plan_reservations(policy_, Listing(agents), {.now = now_});
    for (const ReservationShortfall& shortfall : plan.shortfalls) {
      const ReservationRule& entry =
          *std::ranges::find(policy_.reservations, shortfall.name, &ReservationRule::name);
      std::size_t missing = entry.evict_after ? shortfall.unclaimed : 0;
      for (auto site = shortfall.candidates.begin(); missing > 0 && site != shortfall.candidates.end();
           ++site) {
        const auto units = units_to_evict(ledgers_, site->agent, claim_for(entry, *site, now_), endable);
        if (!units || !claimed.insert(site->agent).second) continue;
        --missing;
        const Group group{
            entry.place, "reservation " + words::quote(entry.name) + " would end ",
            " that do not end by themselves within its evict_after of " + duration_text(*entry.evict_after)};
        for (const TaskUnit& unit : *units) {
          for (const TaskList::Entry* task : unit)
            add(entry.name, EndRecord::EVICT_AFTER, group, *task)
                .set_after_seconds(to_seconds(*entry.evict_after));
        }
      }
    }
  }

  Survey& survey_;
  const Policy& policy_ = *survey_.policy;
  const Time now_ = survey_.now;
  const Ledgers& ledgers_ = survey_.ledgers;
  std::map<OwnKills::Cause, Group> groups_;
};

}  // namespace

void survey_ends(Survey& survey) { EndSurvey(survey).run(); }

}  // namespace mpp
