#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "policy/analysis/presumptions.h"
#include "policy/analysis/running_launches.h"
#include "policy/analysis/survey.h"
#include "policy/engine/launches/changes.h"
#include "policy/engine/launches/checks.h"
#include "policy/rules/docker_options.h"
#include "policy/rules/users.h"
#include "policy/text/words.h"

namespace mpp {
namespace {

// The launch as the master would get it next time.
struct NextLaunch {
  RunningLaunch changed;
  std::vector<Decision> objections = {};
};

NextLaunch next_launch(const RunningLaunch& running, const RoleTerms& role, const Applicant& framework) {
  NextLaunch next{running};
  std::vector<mesos::TaskInfo*> tasks;
  tasks.reserve(running.tasks.size());
  for (mesos::TaskInfo& task : next.changed.tasks) tasks.push_back(&task);
  Launch launch{.framework = framework, .tasks = tasks, .group = running.group_executor.has_value()};
  launch.agent_release = running.agent_release;
  if (launch.group) launch.executor = &*next.changed.group_executor;
  if (tasks.front()->has_executor()) launch.executor = tasks.front()->mutable_executor();
  ExecutorRecord unused;
  const Changed changed = change_launch(role.entries, launch, unused);
  next.objections =
      changed.refusal.passes() ? check_launch(role.entries, launch) : std::vector{changed.refusal};
  return next;
}

// Whether it can write files that outlive it.
bool writes_lasting_files(const mesos::ContainerInfo& container, const Resources& resources) {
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

bool has_lasting_files(const RunningLaunch& launch, const mesos::TaskInfo& task) {
  const mesos::ExecutorInfo& executor = launch.group_executor ? *launch.group_executor : task.executor();
  return writes_lasting_files(task.container(), task.resources()) ||
         writes_lasting_files(executor.container(), executor.resources());
}

// The entry that decides a task's user: the last one that replaces root, or else the rule, which may convert
// the container.
const Entry& entry_that_sets_user(const RoleTerms& role) {
  const auto last = std::find_if(role.entries.rbegin(), role.entries.rend(),
                                 [](const EntryInForce& in_force) { return replaces_root(*in_force.entry); });
  return last == role.entries.rend() ? *role.rule : *last->entry;
}

// Why the entry may not apply after all, or nothing.
std::string why_entry_may_not_apply(const Policy& policy, const Entry& entry, const RoleTerms& role,
                                    const Applicant& framework) {
  if (!entry.is_guard || !entry.match.rule.empty()) {
    if (const Rule* other = earlier_rule_by_connection(policy, *role.rule, framework))
      return "its connection puts it under rule " + words::quote(other->name);
  }
  if (!entry.is_guard) return "";
  for (const Exception& exception : static_cast<const Guard&>(entry).except) {
    if (depends_on_connection(exception.match,
                              {framework.info, framework.peer, &role.real, &role.rule->name}))
      return "the exception on " + to_text(exception.place) + " covers its connection";
  }
  return "";
}

class TaskSurvey {
 public:
  explicit TaskSurvey(const Policy& policy) : policy_(policy) {}

  void judge(const RunningLaunch& launch, const RoleTerms& role, const FrameworkRecord& record) {
    const Applicant framework{record.asked().framework_info(), record.peer(), &role.asked};
    judge_under(launch, role, framework, nullptr);
    for (const RoleTerms& trial : role.trials) judge_under(launch, trial, framework, trial.audited);
  }

  void move_to(Survey& survey) {
    for (auto& [key, group] : groups_) {
      std::ranges::sort(group.rows, {},
                        [](const Row& row) { return std::tie(row.framework(), row.task(), row.task_id()); });
      survey.warn(group.entry->place, refusals_text(group));
      for (Row& row : group.rows) *survey.out.add_refused_tasks() = std::move(row);
    }
    for (auto& [key, users] : changed_users_) {
      survey.warn(users.entry->place, changed_users_text(users));
      for (auto& row : users.rows) *survey.out.add_changed_users() = std::move(row);
    }
  }

 private:
  using Row = report::Check::Task;
  struct Group {
    const Entry* entry = nullptr;
    std::vector<Row> rows;
  };

  static Row& add_row(Group& group, const Entry& entry, const RunningLaunch& launch,
                      const mesos::TaskInfo& task, const Applicant& framework) {
    group.entry = &entry;
    Row& row = group.rows.emplace_back();
    row.set_entry(entry.name);
    row.set_audit(entry.audit);
    row.set_framework_id(launch.framework_id);
    row.set_framework(framework.info.name());
    row.set_task_id(task.task_id().value());
    row.set_task(task.name());
    return row;
  }

  // With `only`, what other entries do is left out.
  void judge_under(const RunningLaunch& launch, const RoleTerms& role, const Applicant& framework,
                   const Entry* only) {
    if (!role.admitted() || !role.governs_launches) return;
    const NextLaunch next = next_launch(launch, role, framework);
    for (const Decision& objection : next.objections) {
      if (!only || objection.entry == only) add(launch, objection, role, framework);
    }
    if (const Entry& entry = entry_that_sets_user(role); next.objections.empty() && (!only || &entry == only))
      add_changed_users(launch, next.changed, entry, framework);
  }

  void add_changed_users(const RunningLaunch& launch, const RunningLaunch& changed, const Entry& entry,
                         const Applicant& framework) {
    const auto user_in = [&](const RunningLaunch& one, std::size_t index) {
      return running_user(one.tasks[index], framework.info,
                          one.group_executor ? &*one.group_executor : nullptr);
    };
    for (std::size_t index = 0; index < launch.tasks.size(); ++index) {
      const mesos::TaskInfo& task = launch.tasks[index];
      const std::string before = user_in(launch, index), after = user_in(changed, index);
      if (before == after || !has_lasting_files(launch, task)) continue;
      Row& row = add_row(changed_users_[entry.name], entry, launch, task, framework);
      if (!before.empty()) row.set_user(before);
      row.set_new_user(after);
    }
  }

  static std::string changed_users_text(const Group& users) {
    std::set<std::string> names;
    for (const auto& row : users.rows)
      names.insert(words::quote(row.task()) + " to " + words::quote(row.new_user()));
    return audited_title_of(*users.entry) + " would change the user of " +
           words::count(users.rows.size(), "running task") + " with volumes (" + words::some_of(names, 20) +
           "); give the files there to the new user before the next launch";
  }

  void add(const RunningLaunch& launch, const Decision& objection, const RoleTerms& role,
           const Applicant& framework) {
    const Entry& entry = *objection.entry;
    const KeyedText objected = keyed_text(objection);
    Group& group = groups_[{entry.place.line, entry.name, std::string(objected.key)}];
    const std::string doubt = why_entry_may_not_apply(policy_, entry, role, framework);
    for (const mesos::TaskInfo& task : launch.tasks) {
      Row& row = add_row(group, entry, launch, task, framework);
      row.set_key(std::string(objected.key));
      row.set_text(std::string(objected.text));
      if (!doubt.empty()) row.set_unless(doubt);
    }
  }

  static std::string refusals_text(const Group& group) {
    std::set<std::string> names;
    for (const Row& row : group.rows) names.insert(words::quote(row.task()));
    const bool sure = std::ranges::any_of(group.rows, [](const Row& row) { return !row.has_unless(); });
    return audited_title_of(*group.entry) + (sure ? " would" : " may") + " refuse the next launch of " +
           words::count(group.rows.size(), "running task") + " (" + group.rows.front().key() +
           "): " + words::some_of(names, 3);
  }

  const Policy& policy_;
  std::map<std::string, Group> changed_users_;                         // by entry
  std::map<std::tuple<int, std::string, std::string>, Group> groups_;  // by line, entry and key
};

}  // namespace

void survey_tasks(Survey& survey, const ClusterView::State& state) {
  const ClusterView& view = survey.view;
  TaskSurvey tasks(*survey.policy);
  for_each_running_launch(state, [&](RunningLaunch launch) {
    if (const KnownAgent* agent = view.agent(launch.tasks.front().agent_id().value()))
      launch.agent_release = agent->release();
    const PresumedFramework* framework = find_in(survey.frameworks, launch.framework_id);
    if (!framework) return;
    // In a role that the framework has left, there is no next launch.
    const std::string role = view.footprint(launch.framework_id, launch.tasks.front().resources()).role;
    if (const RoleTerms* own = framework->role_now_called(role)) tasks.judge(launch, *own, framework->record);
  });
  tasks.move_to(survey);
}

}  // namespace mpp
