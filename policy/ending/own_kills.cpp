#include "policy/ending/own_kills.h"

namespace mpp {

bool OwnKills::next_call(std::string_view framework, mesos::Call& call) {
  const auto waiting = calls_.find(framework);
  if (waiting == calls_.end()) return false;
  call = std::move(waiting->second.front());
  waiting->second.pop_front();
  if (waiting->second.empty()) calls_.erase(waiting);
  return true;
}

void OwnKills::on_status(const std::string& framework, mesos::TaskStatus& status) {
  if (status.state() != mesos::TASK_KILLED) return;
  const auto message = messages_.find({framework, status.task_id().value()});
  if (message != messages_.end()) status.set_message(message->second);
}

void OwnKills::on_accept(const std::string& framework, const mesos::Call::Accept& accept) {
  if (messages_.empty()) return;
  for (const mesos::Offer::Operation& operation : accept.operations()) {
    for (const auto* tasks :
         {&operation.launch().task_infos(), &operation.launch_group().task_group().tasks()}) {
      for (const mesos::TaskInfo& task : *tasks) forget(framework, task.task_id().value());
    }
  }
}

void OwnKills::kill(const std::string& framework, const std::string& agent, const std::string& task,
                    std::string message) {
  mesos::Call::Kill& call = *add(framework, mesos::Call::KILL).mutable_kill();
  call.mutable_task_id()->set_value(task);
  call.mutable_agent_id()->set_value(agent);
  messages_[{framework, task}] = std::move(message);
}

void OwnKills::shut_down(const std::string& framework, const std::string& agent,
                         const std::string& executor) {
  mesos::Call::Shutdown& call = *add(framework, mesos::Call::SHUTDOWN).mutable_shutdown();
  call.mutable_executor_id()->set_value(executor);
  call.mutable_agent_id()->set_value(agent);
}

mesos::Call& OwnKills::add(const std::string& framework, mesos::Call::Type type) {
  woken_.insert(framework);
  mesos::Call& call = calls_[framework].emplace_back();
  call.set_type(type);
  return call;
}

}  // namespace mpp
