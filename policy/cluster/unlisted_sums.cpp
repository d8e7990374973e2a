#include "policy/cluster/unlisted_sums.h"

#include "policy/cluster/unlisted.pb.h"
#include "policy/mesos/tasks.h"

namespace mpp {
namespace {

void add_to_sum(Footprint& sum, const Footprint& part, int sign) {
  sum.role = part.role;
  add_amounts(sum.amounts, part.amounts, sign);
  add_amounts(sum.reserved, part.reserved, sign);
}

}  // namespace

Job UnlistedSums::read(const Listing& snapshot) {
  next_.clear();
  const auto add_framework = [this](const AllocatedToFramework& framework) {
    const std::string& id = framework.framework_info().id().value();
    for (const mesos::Resource& resource : framework.allocated_resources()) {
      Resources alone;  // each may be of another role
      *alone.Add() = resource;
      const Footprint part = view_.footprint(id, alone);
      add_to_sum(next_[{id, part.role}], part, 1);
    }
  };
  const auto take_task = [this](const mesos::Task& task) {
    const std::string& id = task.framework_id().value();
    if (!is_terminal(task.state())) take_away(id, view_.footprint(id, task.resources()));
  };
  using Executor = mesos::OperatorResponse::GetExecutors::Executor;
  const auto take_executor = [this](const Executor& executor) {
    const std::string& id = executor.executor_info().framework_id().value();
    take_away(id, view_.footprint(id, executor.executor_info().resources()));
  };
  co_yield parse_in_steps<AllocatedToFramework>(snapshot.frameworks, add_framework);
  co_yield parse_in_steps<mesos::Task>(snapshot.tasks, take_task);
  co_yield parse_in_steps<Executor>(snapshot.executors, take_executor);
}

void UnlistedSums::take_away(const std::string& framework_id, const Footprint& known) {
  const auto sum = next_.find({framework_id, known.role});
  if (sum != next_.end()) add_to_sum(sum->second, known, -1);
}

void UnlistedSums::count_rest() {
  Sums rest;
  const auto is_negative = [](const auto& amount) { return amount.second < 0; };
  for (auto& [key, sum] : std::exchange(next_, {})) {
    std::erase_if(sum.amounts, is_negative);
    std::erase_if(sum.reserved, is_negative);
    // Disk alone is no task's: the master also allocates it to an operation that is under way.
    if (sum.amounts.size() > sum.amounts.count("disk")) rest[key] = std::move(sum);
  }
  if (!view_.complete()) {  // a new master's sums lack the agents that have yet to return
    for (const auto& [key, former] : counted_)
      raise_amounts(rest.try_emplace(key, former).first->second.amounts, former.amounts);
  }
  for (const auto& [key, sum] : rest) usage_.count_footprint(key.first, "", sum, 0, 1);
  for (const auto& [key, sum] : counted_) usage_.count_footprint(key.first, "", sum, 0, -1);
  counted_ = std::move(rest);
}

const std::string* UnlistedSums::any_framework() const {
  return counted_.empty() ? nullptr : &counted_.begin()->first.first;
}

}  // namespace mpp
