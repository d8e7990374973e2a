#include "policy/ending/stream_news.h"

#include "policy/mesos/tasks.h"

namespace mpp {
namespace {

// After so long, the view is believed over a framework's stream: a lost task may have come back.
constexpr std::chrono::seconds kLongestViewLag{30};
constexpr std::chrono::minutes kLongestUnlistedLaunch{10};

}  // namespace

void StreamNews::on_launch(const TaskKey& task, Launch launch) {
  launch.again = is_over(task);
  launches_[untimed_.emplace_back(task)] = std::move(launch);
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
    if (Launch* launch = find_in(launches_, key)) launch->time = now;
  }
  untimed_.clear();
  if (now < next_expiry_) return;
  next_expiry_ = now + kLongestViewLag;
  std::erase_if(launches_,
                [&](const auto& entry) { return now - entry.second.time > kLongestUnlistedLaunch; });
}

bool StreamNews::has_launch_on(const ExecutorKey& executor) const {
  for (auto entry = launches_.lower_bound({executor.framework, ""});
       entry != launches_.end() && entry->first.first == executor.framework; ++entry) {
    if (entry->second.agent_id == executor.agent && entry->second.executor_id == executor.id) return true;
  }
  return false;
}

}  // namespace mpp
