#include "policy/analysis/survey_tasks.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "policy/analysis/presumptions.h"
#include "policy/analysis/running_launches.h"
#include "policy/engine/launches/changes.h"
#include "policy/engine/launches/checks.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// It takes a copy, since the changes are made in place.
std::vector<Decision> objections_to(RunningLaunch running, const RoleTerms& role,
                                    const Applicant& framework) {
  if (!role.admitted() || !role.governs_launches) return {};
  std::vector<mesos::TaskInfo*> tasks;
  tasks.reserve(running.tasks.size());
  for (mesos::TaskInfo& task : running.tasks) tasks.push_back(&task);
  Launch launch{.framework = framework, .tasks = tasks, .group = running.group_executor.has_value()};
  if (running.group_executor) launch.executor = &*running.group_executor;
  if (tasks.front()->has_executor()) launch.executor = tasks.front()->mutable_executor();
  ExecutorRecord unused;
  const Changed changed = change_launch(role.entries, launch, unused);
  return changed.refusal.passes() ? check_launch(role.entries, launch) : std::vector{changed.refusal};
}

// Why the entry may not apply after all, or nothing.
std::string connection_doubt(const Policy& policy, const Entry& entry, const RoleTerms& role,
                             const Applicant& framework) {
  if (!entry.is_guard || !entry.match.rule.empty()) {
    if (const Rule* other = rule_in_question(policy, *role.rule, framework))
      return "its connection puts it under rule " + words::quote(other->name);
  }
  if (!entry.is_guard) return "";
  for (const Exception& exception : static_cast<const Guard&>(entry).except) {
    if (hangs_on_connection(exception.match, {framework.info, framework.peer, &role.real, &role.rule->name}))
      return "the exception on " + to_text(exception.place) + " covers its connection";
  }
  return "";
}

class RefusedTasks {
 public:
  explicit RefusedTasks(const Policy& policy) : policy_(policy) {}

  void judge(const RunningLaunch& launch, const RoleTerms& role, const FrameworkRecord& record) {
    const Applicant framework{record.asked().framework_info(), record.peer(), &role.asked};
    for (const Decision& objection : objections_to(launch, role, framework))
      add(launch, objection, role, framework);
    for (const RoleTerms& trial : role.trials) {
      for (const Decision& objection : objections_to(launch, trial, framework)) {
        if (objection.entry == trial.audited) add(launch, objection, trial, framework);
      }
    }
  }

  std::vector<Warning> move_to(report::Check::Cluster& out) {
    std::vector<Warning> warnings;
    for (auto& [key, group] : groups_) {
      const auto order = [](const Row& row) { return std::tie(row.framework(), row.task(), row.task_id()); };
      std::sort(group.rows.begin(), group.rows.end(),
                [&](const Row& left, const Row& right) { return order(left) < order(right); });
      warnings.push_back({group.entry->place, warning_text(group)});
      for (Row& row : group.rows) *out.add_refused_tasks() = std::move(row);
    }
    return warnings;
  }

 private:
  using Row = report::Check::RefusedTask;
  struct Group {
    const Entry* entry = nullptr;
    std::vector<Row> rows;
  };

  void add(const RunningLaunch& launch, const Decision& objection, const RoleTerms& role,
           const Applicant& framework) {
    const Entry& entry = *objection.entry;
    const KeyedText objected = keyed_text(objection);
    Group& group = groups_[{entry.place.line, entry.name, std::string(objected.key)}];
    group.entry = &entry;
    Row row;
    row.set_entry(entry.name);
    row.set_audit(entry.audit);
    row.set_key(std::string(objected.key));
    row.set_text(std::string(objected.text));
    row.set_framework_id(launch.framework_id);
    row.set_framework(framework.info.name());
    if (std::string doubt = connection_doubt(policy_, entry, role, framework); !doubt.empty())
      row.set_unless(std::move(doubt));
    for (const mesos::TaskInfo& task : launch.tasks) {
      row.set_task_id(task.task_id().value());
      row.set_task(task.name());
      group.rows.push_back(row);
    }
  }

  static std::string warning_text(const Group& group) {
    std::set<std::string> names;
    for (const Row& row : group.rows) names.insert(words::quote(row.task()));
    const bool sure = std::ranges::any_of(group.rows, [](const Row& row) { return !row.has_unless(); });
    return std::string(group.entry->audit ? "if it were enforced, " : "") + kind_of(*group.entry) + ' ' +
           words::quote(group.entry->name) + (sure ? " would" : " may") + " refuse the next launch of " +
           words::count(group.rows.size(), "running task") + " (" + group.rows.front().key() +
           "): " + words::some_of(std::vector(names.begin(), names.end()), 3);
  }

  const Policy& policy_;
  std::map<std::tuple<int, std::string, std::string>, Group> groups_;  // by line, entry and key
};

}  // namespace

std::vector<Warning> survey_tasks(const std::shared_ptr<const Policy>& policy, const ClusterView& view,
                                  const ClusterView::State& state, Time now, report::Check::Cluster& out) {
  const auto frameworks = presume_frameworks(policy, view, now);
  RefusedTasks refused(*policy);
  for_each_running_launch(state, [&](const RunningLaunch& launch) {
    const PresumedFramework* framework = find_in(frameworks, launch.framework_id);
    if (!framework) return;
    // In a role that the framework has left, there is no next launch.
    const std::string role = view.footprint(launch.framework_id, launch.tasks.front().resources()).role;
    if (const RoleTerms* own = framework->role_now_called(role))
      refused.judge(launch, *own, framework->record);
  });
  return refused.move_to(out);
}

}  // namespace mpp
