#include "policy/analysis/running_launches.h"

#include <map>
#include <string_view>
#include <tuple>

#include "policy/mesos/commands.h"
#include "policy/mesos/operator_details.pb.h"
#include "policy/mesos/tasks.h"

namespace mpp {
namespace {

// `has_command` is false for a task that a custom executor takes.
mesos::TaskInfo task_info_of(const mesos::Task& task, bool has_command) {
  mesos::TaskDetails details;
  details.ParsePartialFromString(task.SerializePartialAsString());
  mesos::TaskInfo info;
  info.set_name(task.name());
  *info.mutable_task_id() = task.task_id();
  *info.mutable_agent_id() = task.agent_id();
  *info.mutable_resources() = task.resources();
  *info.mutable_labels() = task.labels();
  *info.mutable_limits() = details.limits();
  if (details.has_container()) *info.mutable_container() = details.container();
  if (details.has_health_check()) *info.mutable_health_check() = details.health_check();
  if (!has_command) return info;

  // Both containerizers can run this command, whatever the image's ENTRYPOINT. And a check's
  // variables can be converted only if its task has them too.
  mesos::CommandInfo& command = *info.mutable_command();
  command.set_shell(false);
  command.set_value("--unknown");
  *command.mutable_environment() = details.health_check().command().environment();
  if (details.has_user()) command.set_user(details.user());
  return info;
}

}  // namespace

void for_each_running_launch(const mesos::OperatorResponse::GetState& state,
                             const std::function<void(RunningLaunch)>& visit) {
  using TaskPlace = std::tuple<std::string_view, std::string_view, std::string_view>;  // framework, agent, id
  std::map<TaskPlace, const mesos::ExecutorInfo*> executors;
  for (const auto& listed : state.get_executors().executors()) {
    const mesos::ExecutorInfo& info = listed.executor_info();
    executors[TaskPlace(info.framework_id().value(), listed.agent_id().value(), info.executor_id().value())] =
        &info;
  }

  std::map<TaskPlace, std::vector<const mesos::Task*>> groups;
  for (const auto* list : {&state.get_tasks().tasks(), &state.get_tasks().pending_tasks()}) {
    for (const mesos::Task& task : *list) {
      if (is_terminal(task.state())) continue;
      const TaskPlace place(task.framework_id().value(), task.agent_id().value(), task.executor_id().value());
      const auto executor = executors.find(place);
      if (!task.has_executor_id()) {
        visit({task.framework_id().value(), {task_info_of(task, true)}});
      } else if (executor == executors.end()) {
        continue;  // without its executor, nothing tells what it runs in
      } else if (is_default_executor(*executor->second, true)) {
        groups[place].push_back(&task);
      } else {
        RunningLaunch launch{task.framework_id().value(), {task_info_of(task, false)}};
        *launch.tasks.front().mutable_executor() = *executor->second;
        visit(std::move(launch));
      }
    }
  }
  for (const auto& [place, tasks] : groups) {
    RunningLaunch launch{tasks.front()->framework_id().value(), {}, *executors.at(place)};
    for (const mesos::Task* task : tasks) launch.tasks.push_back(task_info_of(*task, true));
    visit(std::move(launch));
  }
}

}  // namespace mpp
