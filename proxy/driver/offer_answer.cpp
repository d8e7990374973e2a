#include "proxy/driver/offer_answer.h"

#include "policy/mesos/roles.h"

namespace mpp {

OfferAnswer::OfferAnswer(const mesos::Call& call) {
  if (call.type() == mesos::Call::DECLINE) {
    for (const mesos::OfferID& id : call.decline().offer_ids()) offer_ids_.push_back(id.value());
  }
  if (call.type() != mesos::Call::ACCEPT) return;
  for (const mesos::OfferID& id : call.accept().offer_ids()) offer_ids_.push_back(id.value());
  for (const mesos::Offer::Operation& operation : call.accept().operations()) {
    for (const auto* tasks :
         {&operation.launch().task_infos(), &operation.launch_group().task_group().tasks()}) {
      for (const mesos::TaskInfo& task : *tasks)
        tasks_.push_back({task.task_id().value(), task.agent_id().value()});
    }
  }
}

std::vector<mesos::Event> OfferAnswer::lost_updates(const mesos::FrameworkInfo& framework) const {
  const bool aware = has_capability(framework, mesos::FrameworkInfo::Capability::PARTITION_AWARE);
  std::vector<mesos::Event> updates;
  for (const Task& task : tasks_) {
    mesos::Event& event = updates.emplace_back();
    event.set_type(mesos::Event::UPDATE);
    mesos::TaskStatus& status = *event.mutable_update()->mutable_status();
    status.mutable_task_id()->set_value(task.id);
    status.mutable_agent_id()->set_value(task.agent_id);
    status.set_state(aware ? mesos::TASK_DROPPED : mesos::TASK_LOST);
    status.set_source(mesos::TaskStatus::SOURCE_MASTER);
    status.set_reason(mesos::TaskStatus::REASON_MASTER_DISCONNECTED);
    status.set_message("Too many calls wait for the master (the proxy's limits.queued_calls)");
  }
  return updates;
}

}  // namespace mpp
