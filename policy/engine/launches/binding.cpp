
#include <algorithm>

#include "policy/engine/launches/stages.h"
#include "policy/mesos/roles.h"

namespace mpp {
namespace {

void fill_allocation_role(Resources& resources, const std::string& role) {
  for (mesos::Resource& resource : resources) {
    if (!resource.has_allocation_info()) resource.mutable_allocation_info()->set_role(role);
  }
}

Decision bind_resources(const LaunchCase& launch, Resources& resources) {
  Binder::Error error = launch.binder.bind(resources);
  if (!error) return {};
  if (launch.binder.exhausted())
    return {.reason = Reason::kResources, .retry = true, .text = std::move(*error)};
  for (const mesos::Resource& resource : resources) {
    if (!launch.pools.defines(resource.name())) continue;
    return {.reason = Reason::kPool,
            .text = "this framework's rule does not offer pool '" + resource.name() + "'"};
  }
  return {.reason = Reason::kResources, .text = std::move(*error)};
}

}  // namespace

// The master charges a running executor's resources only once, and wants them repeated exactly.
Decision bind_executor(LaunchCase& launch) {
  if (!launch.launch.executor) return {};
  Resources& resources = *launch.launch.executor->mutable_resources();
  const Lens& lens = *launch.role.lens;
  if (launch.running && launch.running->described()) {
    const bool names_role = !resources.empty() && resources[0].has_allocation_info();
    resources = launch.running->record.resources();
    for (mesos::Resource& resource : resources) {  // the master fills in the offer's role
      if (!names_role && resource.allocation_info().role() == lens.real) resource.clear_allocation_info();
    }
    return {};
  }
  // It was launched without the proxy, in the role that the framework knows, and no snapshot has shown it.
  const auto is_visible = [&](const mesos::Resource& resource) {
    return owner_of(resource) == kDefaultRole || owner_of(resource) == lens.shown;
  };
  if (launch.running && std::ranges::all_of(resources, is_visible)) {
    if (lens.real != lens.shown) fill_allocation_role(resources, lens.shown);
    return {};
  }

  if (const Resources shares = launch.shares.split(resources); !shares.empty()) {
    return {
        .reason = Reason::kPool,
        .text = "an executor cannot hold a share of pool '" + shares[0].name() + "': ask for it in the task"};
  }
  if (Decision decision = bind_resources(launch, resources); !decision.passes()) return decision;
  *launch.executor.mutable_resources() = resources;
  fill_allocation_role(*launch.executor.mutable_resources(), lens.real);
  return {};
}

Decision bind_tasks(LaunchCase& launch) {
  if (Decision decision = launch.shares.check_size(launch.launch.tasks); !decision.passes()) return decision;
  for (mesos::TaskInfo* task : launch.launch.tasks) {
    if (launch.launch.group && task->has_executor()) {  // the master wants it equal to the group's
      if (task->executor().executor_id().value() != launch.launch.executor->executor_id().value()) {
        return {.reason = Reason::kExecutor,
                .text = "the executor of task '" + task->task_id().value() + "' is not its group's"};
      }
      *task->mutable_executor() = *launch.launch.executor;
    }
    // After the changes, since a conversion turns Docker's labels into the task's.
    for (const mesos::Label& label : task->labels().labels()) {
      if (!label.key().starts_with(kProxyLabelPrefix)) continue;
      return {.reason = Reason::kPool, .text = "label '" + label.key() + "' belongs to the proxy"};
    }
    Resources shares = launch.shares.split(*task->mutable_resources());
    Decision decision = bind_resources(launch, *task->mutable_resources());
    if (decision.passes())
      decision = launch.shares.draw(*task, std::move(shares), launch.pool_labels.emplace_back());
    if (!decision.passes()) return decision;
  }
  return {};
}

}  // namespace mpp
