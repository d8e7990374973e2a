#include "policy/protocol/own_events.h"

namespace mpp {

mesos::Event rescind_event(const std::string& offer_id) {
  mesos::Event event;
  event.set_type(mesos::Event::RESCIND);
  event.mutable_rescind()->mutable_offer_id()->set_value(offer_id);
  return event;
}

mesos::Event error_event(std::string_view message) {
  mesos::Event event;
  event.set_type(mesos::Event::ERROR);
  event.mutable_error()->set_message(std::string(message));
  return event;
}

mesos::Event task_failure_event(const GovernedFramework& framework, const std::string& task,
                                const std::string& agent, bool retry, mesos::TaskStatus::Reason reason,
                                const std::string& message, Time now) {
  mesos::Event event;
  event.set_type(mesos::Event::UPDATE);
  mesos::TaskStatus& status = *event.mutable_update()->mutable_status();
  status.mutable_task_id()->set_value(task);
  status.mutable_agent_id()->set_value(agent);
  if (retry) {
    const bool partition_aware = framework.terms->has(mesos::FrameworkInfo::Capability::PARTITION_AWARE);
    status.set_state(partition_aware ? mesos::TASK_DROPPED : mesos::TASK_LOST);
  } else {
    status.set_state(framework.protocol().refused_task);
  }
  status.set_source(mesos::TaskStatus::SOURCE_MASTER);
  status.set_reason(reason);
  status.set_message(message);
  status.set_timestamp(epoch_seconds(now));
  return event;
}

mesos::Event operation_event(const mesos::Offer::Operation& operation, const std::string& agent,
                             mesos::OperationState state) {
  mesos::Event event;
  event.set_type(mesos::Event::UPDATE_OPERATION_STATUS);
  mesos::OperationStatus& status = *event.mutable_update_operation_status()->mutable_status();
  *status.mutable_operation_id() = operation.id();
  if (!agent.empty()) status.mutable_agent_id()->set_value(agent);
  status.set_state(state);
  return event;
}

}  // namespace mpp
