#include "policy/protocol/reconciliation.h"

#include "policy/mesos/tasks.h"

namespace mpp {
namespace {

constexpr std::chrono::minutes kSlowestAnswer{5};

// The master has such a state from an agent, which sends its own update, with the task's `data`, until that
// is acknowledged. So the framework either has it already or will get it.
bool comes_from_an_agent(mesos::TaskState state) {
  switch (state) {
    case mesos::TASK_STAGING:
    case mesos::TASK_STARTING:
    case mesos::TASK_RUNNING:
    case mesos::TASK_KILLING:
    case mesos::TASK_FINISHED:
    case mesos::TASK_FAILED:
    case mesos::TASK_KILLED:
    case mesos::TASK_ERROR:
      return true;
    default:
      return false;
  }
}

}  // namespace

bool Reconciliation::next_call(mesos::Call& call, Time now) {
  // Asked for all tasks, the master lists those that it knows, and not those that were lost.
  const bool by_name = std::exchange(known_due_, false) && !tasks_.empty();
  if (!by_name && !std::exchange(all_due_, false)) return false;
  answers_until_ = now + kSlowestAnswer;
  asked_.clear();
  call.set_type(mesos::Call::RECONCILE);
  mesos::Call::Reconcile& reconcile = *call.mutable_reconcile();
  if (!by_name) return true;
  for (const auto& [task_id, agent_id] : tasks_) {
    auto& task = *reconcile.add_tasks();
    task.mutable_task_id()->set_value(task_id);
    if (!agent_id.empty()) task.mutable_agent_id()->set_value(agent_id);
  }
  return true;
}

void Reconciliation::on_call(const mesos::Call::Reconcile& reconcile, Time now) {
  constexpr std::size_t kMostAsked = 100'000;
  if (reconcile.tasks().empty() || asked_.size() + reconcile.tasks_size() > kMostAsked) answers_until_ = {};
  if (now >= answers_until_) return asked_.clear();
  for (const auto& task : reconcile.tasks()) asked_.insert(task.task_id().value());
}

void Reconciliation::note_launch(const std::string& task, const std::string& agent) {
  if (!framework_.protocol().sees_answers) tasks_[task] = agent;
}

bool Reconciliation::on_status(const mesos::TaskStatus& status, Time now) {
  const std::string& task = status.task_id().value();
  FrameworkRecord& record = framework_.record;
  if (status.state() == mesos::TASK_UNREACHABLE && !record.heard_unreachable()) {
    record.set_heard_unreachable(true);
    framework_.store();
  }
  const bool answers_proxy = now < answers_until_ &&
                             status.reason() == mesos::TaskStatus::REASON_RECONCILIATION &&
                             !status.has_uuid() && !asked_.contains(task);
  // That an unreachable task is back is the master's news, which it sends only once.
  const bool may_be_news = record.heard_unreachable() && !is_terminal(status.state());
  const bool withheld = answers_proxy && comes_from_an_agent(status.state()) && !may_be_news;
  if (!withheld && (is_terminal(status.state()) || status.state() == mesos::TASK_UNKNOWN)) {
    forget(task);
  } else {
    note_launch(task, status.agent_id().value());
  }
  return !withheld;
}

}  // namespace mpp
