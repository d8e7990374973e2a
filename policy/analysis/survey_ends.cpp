// The running tasks that a policy would end.

#include <algorithm>

#include "policy/analysis/presumptions.h"
#include "policy/analysis/survey_tasks.h"
#include "policy/ending/ending.h"
#include "policy/engine/resolve.h"
#include "policy/text/durations.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

class EndSurvey final : Archive {
 public:
  EndSurvey(const std::shared_ptr<const Policy>& policy, const ClusterView& view,
            const ClusterView::State& state, Time now)
      : policy_(*policy),
        now_(now),
        frameworks_(presume_frameworks(policy, view, now)),
        ledgers_(*this, {}, [policy](const std::string& /*id*/, const std::string& role) {
          return ungoverned_charges(policy, role);
        }) {
    ledgers_.view.reset(state, now);
  }

  std::vector<Warning> write(report::Check::Cluster& out) {
    for (const auto& [id, framework] : frameworks_) survey_framework(id, framework);
    survey_claims();
    std::vector<Warning> warnings;
    for (auto& [key, group] : groups_) {
      std::set<std::string> names;
      for (Row& row : group.rows) {
        names.insert(words::quote(row.task()));
        if (group.ends) *out.add_ended_tasks() = std::move(row);
      }
      warnings.push_back({group.place, group.before + words::count(group.rows.size(), "running task") +
                                           group.after + ": " + words::some_of(names, 3)});
    }
    return warnings;
  }

 private:
  using Row = report::Check::EndedTask;
  // One warning, about some tasks.
  struct Group {
    Place place;
    std::string before, after;  // its words around their number
    bool ends = true;
    std::vector<Row> rows = {};
  };

  void put(std::string /*key*/, std::string /*value*/) override {}
  void erase(const std::string& /*key*/) override {}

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

  static std::string subject_of(const Entry& entry) {
    return (entry.audit ? "if it were enforced, " : "") + title_of(entry);
  }

  void survey_framework(const std::string& id, const PresumedFramework& framework) {
    RunTimeLimits limits(ledgers_, framework.record, *framework.terms, now_);
    for (const TaskList::Entry* task : ledgers_.view.tasks().of_framework(id)) {
      const RoleTerms* role = framework.role_now_called(task->second.footprint->role);
      for (const auto& [entry, at] : limits.passed(*task, now_)) {
        const std::string after =
            " at once, as they have passed its max_run_time of " + duration_text(*entry->tasks.max_run_time);
        add(entry->name, EndRecord::MAX_RUN_TIME, {entry->place, subject_of(*entry) + " would end ", after},
            *task)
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
    const ReservationPlan plan = plan_reservations(policy_, agents, {.now = now_});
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

  const Policy& policy_;
  Time now_;
  PresumedFrameworks frameworks_;
  Ledgers ledgers_;
  std::map<OwnKills::Cause, Group> groups_;
};

}  // namespace

std::vector<Warning> survey_ends(const std::shared_ptr<const Policy>& policy, const ClusterView& view,
                                 const ClusterView::State& state, Time now, report::Check::Cluster& out) {
  const auto is_audited = [](const Entry* entry) { return entry->audit; };
  if (ending_keys(*policy).empty() && std::ranges::none_of(entries_of(*policy), is_audited)) return {};
  return EndSurvey(policy, view, state, now).write(out);
}

}  // namespace mpp
