#include "policy/ending/stream_news.h"

#include "policy/mesos/tasks.h"

namespace mpp {
namespace {

// After so long, the view is believed over a framework's stream: a lost task may have come back.
constexpr std::chrono::seconds kLongestViewLag{30};
constexpr std::chrono::minutes kLongestUnlistedLaunch{10};

}  // namespace

void StreamNews::on_accept(const std::string& framework, const mesos::Call::Accept& accept) {
  for (const mesos::Offer::Operation& operation : accept.operations()) {
    if (operation.type() == mesos::Offer::Operation::LAUNCH) {
      for (const mesos::TaskInfo& task : operation.launch().task_infos())
        note(framework, task, task.executor().executor_id().value(), {});
    } else if (operation.type() == mesos::Offer::Operation::LAUNCH_GROUP) {
      const auto& tasks = operation.launch_group().task_group().tasks();
      for (const mesos::TaskInfo& task : tasks) {
        note(framework, task, operation.launch_group().executor().executor_id().value(),
             tasks[0].task_id().value());
      }
    } else {
      on_launch(framework, nullptr, {});
    }
  }
}

void StreamNews::note(const std::string& framework, const mesos::TaskInfo& task, const std::string& executor,
                      const std::string& group) {
  on_launch(framework, &task, executor);
  const TaskKey& key = untimed_.emplace_back(framework, task.task_id().value());
  launches_[key] = {task.agent_id().value(), executor, group, is_over(key)};
}

void StreamNews::on_end(const TaskKey& task, const mesos::TaskStatus& status) {
  launches_.erase(task);
  // A launch that is refused for the id of a running task says nothing of that task.
  if (!is_refused_launch(status) && status.state() != mesos::TASK_ERROR && tasks_.all().contains(task))
    ended_[task] = now_;
}

std::optional<StreamNews::Launch> StreamNews::on_listed(const TaskKey& key, const KnownTask& task) {
  const auto launch = launches_.find(key);
  const bool is_new = task.started == Time();
  if (launch != launches_.end() && launch->second.agent_id == task.agent_id &&
      (is_new || launch->second.again)) {
    ended_.erase(key);
    return std::move(launches_.extract(launch).mapped());
  }
  const auto ended = ended_.find(key);
  if (ended != ended_.end() && (is_new || (task.reachable && now_ - ended->second > kLongestViewLag)))
    ended_.erase(ended);
  return std::nullopt;
}

void StreamNews::tick(Time now) {
  now_ = now;
  for (const TaskKey& key : untimed_) {
    if (const auto launch = launches_.find(key); launch != launches_.end()) launch->second.time = now;
  }
  untimed_.clear();
  if (now < next_expiry_) return;
  next_expiry_ = now + kLongestViewLag;
  std::erase_if(launches_,
                [&](const auto& entry) { return now - entry.second.time > kLongestUnlistedLaunch; });
}

bool StreamNews::has_launch_on(const std::string& framework, std::string_view agent,
                               std::string_view executor) const {
  for (auto entry = launches_.lower_bound({framework, ""});
       entry != launches_.end() && entry->first.first == framework; ++entry) {
    if (entry->second.agent_id == agent && entry->second.executor_id == executor) return true;
  }
  return false;
}

}  // namespace mpp
