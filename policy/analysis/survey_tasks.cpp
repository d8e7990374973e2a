#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "policy/analysis/running_launches.h"
#include "policy/analysis/survey.h"
#include "policy/engine/launches/changes.h"
#include "policy/engine/launches/checks.h"
#include "policy/rules/docker_options.h"
#include "policy/rules/users.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// Changes the launch into what the master would get next time, and gives the objections to that.
std::vector<FailedCheck> relaunch(RunningLaunch& next, const RoleTerms& role,
                                  const PresumedFramework& framework) {
  std::vector<mesos::TaskInfo*> tasks;
  for (mesos::TaskInfo& task : next.tasks) tasks.push_back(&task);
  Launch launch{.framework = {framework.info(), framework.record.peer(), &role.asked},
                .tasks = tasks,
                .group = next.group_executor.has_value(),
                .agent_release = next.agent_release};
  if (launch.group) launch.executor = &*next.group_executor;
  if (tasks.front()->has_executor()) launch.executor = tasks.front()->mutable_executor();
  ExecutorRecord unused;
  const Decision refusal = change_launch(role.entries, launch, unused).refusal;
  if (refusal.passes()) return failed_checks(role.entries, launch);
  return {{refusal.entry, refusal.reason, "container", refusal.text}};
}

// Whether it can write files that outlive it.
bool can_write_to_volumes(const mesos::ContainerInfo& container, const Resources& resources) {
  const auto lasts = [](const mesos::Volume& volume) {
    return volume.mode() == mesos::Volume::RW &&
           (volume.host_path().starts_with('/') || volume.source().has_host_path() ||
            volume.source().has_docker_volume() || volume.source().has_csi_volume());
  };
  const auto mounts = [](const DockerOption& option) {
    const auto mount = option.key == "volume"  ? parse_docker_volume(option.value)
                       : option.key == "mount" ? parse_docker_mount(option.value)
                                               : std::nullopt;
    return mount && !mount->read_only && !mount->source.empty();
  };
  return std::ranges::any_of(resources, is_volume) || std::ranges::any_of(container.volumes(), lasts) ||
         (container.docker().has_volume_driver() && !container.volumes().empty()) ||
         std::ranges::any_of(docker_options(container), mounts);
}

bool has_writable_volumes(const RunningLaunch& launch, const mesos::TaskInfo& task) {
  const mesos::ExecutorInfo& executor = launch.group_executor ? *launch.group_executor : task.executor();
  return can_write_to_volumes(task.container(), task.resources()) ||
         can_write_to_volumes(executor.container(), executor.resources());
}

// The entry that decides a task's user: the last one that replaces root, or else the rule, which may convert
// the container.
const Entry& entry_that_sets_user(const RoleTerms& role) {
  const auto last = std::find_if(role.entries.rbegin(), role.entries.rend(),
                                 [](const EntryInForce& in_force) { return replaces_root(*in_force.entry); });
  return last == role.entries.rend() ? *role.rule : *last->entry;
}

// Why the entry may not apply after all, or nothing.
std::string why_entry_may_not_apply(const Entry& entry, const RoleTerms& role,
                                    const PresumedFramework& framework) {
  if (!entry.is_guard || !entry.match.rule.empty()) {
    if (const Rule* other = framework.earlier_rule_by_connection(role))
      return "its connection puts it under rule " + words::quote(other->name);
  }
  if (!entry.is_guard) return "";
  const Applicant applicant{framework.info(), framework.record.peer(), &role.real, &role.rule->name};
  for (const Exception& exception : static_cast<const Guard&>(entry).except) {
    if (depends_on_connection(exception.match, applicant))
      return "the exception on " + to_text(exception.place) + " covers its connection";
  }
  return "";
}

struct RelaunchFindings {
  // Each in the order of the report: by line, entry and key, and by entry.
  std::map<std::tuple<int, std::string, std::string, const Entry*>, TaskRows> refused;
  std::map<std::pair<std::string, const Entry*>, TaskRows> changed_users;
};

// If `role` has an audited entry switched on, only what that entry does is reported.
void judge_relaunch(const RunningLaunch& launch, const RoleTerms& role, const PresumedFramework& framework,
                    RelaunchFindings& found) {
  if (!role.admitted() || !role.governs_launches) return;
  const auto add_row = [&](TaskRows & rows, const Entry& entry, const mesos::TaskInfo& task) -> auto& {
    report::Check::Task& row = rows.emplace_back();
    row.set_entry(entry.name);
    row.set_audit(entry.audit);
    row.set_framework_id(launch.framework_id);
    row.set_framework(framework.info().name());
    row.set_task_id(task.task_id().value());
    row.set_task(task.name());
    return row;
  };
  RunningLaunch next = launch;
  const std::vector<FailedCheck> objections = relaunch(next, role, framework);
  for (const FailedCheck& objection : objections) {
    const Entry& entry = *objection.entry;
    if (role.audited && &entry != role.audited) continue;
    const std::string doubt = why_entry_may_not_apply(entry, role, framework);
    for (const mesos::TaskInfo& task : launch.tasks) {
      auto& row = add_row(found.refused[{entry.place.line, entry.name, objection.key, &entry}], entry, task);
      row.set_key(objection.key);
      row.set_text(objection.text);
      if (!doubt.empty()) row.set_unless(doubt);
    }
  }

  const Entry& entry = entry_that_sets_user(role);
  if (!objections.empty() || (role.audited && &entry != role.audited)) return;
  for (std::size_t index = 0; index < launch.tasks.size(); ++index) {
    const auto user_in = [&](const RunningLaunch& one) {
      return running_user(one.tasks[index], framework.info(),
                          one.group_executor ? &*one.group_executor : nullptr);
    };
    const std::string before = user_in(launch), after = user_in(next);
    if (before == after || !has_writable_volumes(launch, launch.tasks[index])) continue;
    auto& row = add_row(found.changed_users[{entry.name, &entry}], entry, launch.tasks[index]);
    if (!before.empty()) row.set_user(before);
    row.set_new_user(after);
  }
}

void report_refused_tasks(Survey& survey, const Entry& entry, TaskRows& rows) {
  using Row = report::Check::Task;
  std::ranges::sort(rows, {},
                    [](const Row& row) { return std::tie(row.framework(), row.task(), row.task_id()); });
  const char* verb = std::ranges::all_of(rows, &Row::has_unless) ? " may" : " would";
  survey.warn_of_tasks(entry.place, audited_title_of(entry) + verb + " refuse the next launch of ", rows,
                       " (" + rows.front().key() + ')');
  survey.out.mutable_refused_tasks()->Add(rows.begin(), rows.end());
}

void report_changed_users(Survey& survey, const Entry& entry, const TaskRows& rows) {
  std::set<std::string> names;
  for (const auto& row : rows) names.insert(words::quote(row.task()) + " to " + words::quote(row.new_user()));
  survey.warn(entry.place, audited_title_of(entry) + " would change the user of " +
                               words::count(rows.size(), "running task") + " with volumes (" +
                               words::some_of(names, 20) +
                               "); give the files there to the new user before the next launch");
  survey.out.mutable_changed_users()->Add(rows.begin(), rows.end());
}

}  // namespace

void survey_tasks(Survey& survey, const ClusterView::State& state) {
  RelaunchFindings found;
  for_each_running_launch(state, [&](RunningLaunch launch) {
    const mesos::TaskInfo& task = launch.tasks.front();
    if (const KnownAgent* agent = survey.view.agent(task.agent_id().value()))
      launch.agent_release = agent->release();
    const PresumedFramework* framework = find_in(survey.frameworks, launch.framework_id);
    if (!framework) return;
    const RoleTerms* role =
        framework->role_now_called(survey.view.footprint(launch.framework_id, task.resources()).role);
    if (!role) return;  // in a role that the framework has left, there is no next launch
    judge_relaunch(launch, *role, *framework, found);
    for (const RoleTerms& audited : role->trials) judge_relaunch(launch, audited, *framework, found);
  });
  for (auto& [key, rows] : found.refused) report_refused_tasks(survey, *std::get<const Entry*>(key), rows);
  for (const auto& [key, rows] : found.changed_users) report_changed_users(survey, *key.second, rows);
}

}  // namespace mpp
