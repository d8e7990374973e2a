#include "proxy/driver/messages.h"

#include "policy/mesos/driver.pb.h"
#include "policy/protocol/session.h"
#include "proxy/wire/bytes.h"
#include "proxy/wire/codec.h"
#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

using mesos::Call;

Call& start_call(DriverRequest& request, Call::Type type, const mesos::FrameworkID& framework_id) {
  request.call.set_type(type);
  *request.call.mutable_framework_id() = framework_id;
  return request.call;
}

Call::Subscribe& start_subscribe(DriverRequest& request, mesos::FrameworkInfo& info) {
  request.call.set_type(Call::SUBSCRIBE);
  if (info.id().value().empty()) info.clear_id();
  if (info.has_id()) *request.call.mutable_framework_id() = info.id();
  request.call.mutable_subscribe()->mutable_framework_info()->Swap(&info);
  return *request.call.mutable_subscribe();
}

// v0 numbers the fields of Subscribe differently, so it is copied field by field.
void to_call(mesos::DriverCall& message, DriverRequest& request) {
  if (!message.has_subscribe()) return request.call.set_type(Call::SUBSCRIBE);
  auto& asked = *message.mutable_subscribe();
  Call::Subscribe& subscribe = start_subscribe(request, *asked.mutable_framework_info());
  if (!message.framework_id().value().empty()) *request.call.mutable_framework_id() = message.framework_id();
  subscribe.mutable_suppressed_roles()->Swap(asked.mutable_suppressed_roles());
  if (asked.has_offer_constraints()) *subscribe.mutable_offer_constraints() = asked.offer_constraints();
  request.force = asked.force();
}

void to_call(mesos::RegisterFrameworkMessage& message, DriverRequest& request) {
  start_subscribe(request, *message.mutable_framework());
}

void to_call(mesos::ReregisterFrameworkMessage& message, DriverRequest& request) {
  start_subscribe(request, *message.mutable_framework());
  request.force = message.failover();
}

void to_call(mesos::UnregisterFrameworkMessage& message, DriverRequest& request) {
  start_call(request, Call::TEARDOWN, message.framework_id());
}

void to_call(mesos::DeactivateFrameworkMessage& message, DriverRequest& request) {
  start_call(request, Call::SUPPRESS, message.framework_id());
  request.deactivate = true;
}

void to_call(mesos::LaunchTasksMessage& message, DriverRequest& request) {
  const auto answer_offers = [&](auto& answer) -> auto& {
    answer.mutable_offer_ids()->Swap(message.mutable_offer_ids());
    answer.mutable_filters()->Swap(message.mutable_filters());
    return answer;
  };
  if (message.tasks().empty()) {
    answer_offers(*start_call(request, Call::DECLINE, message.framework_id()).mutable_decline());
    return;
  }
  auto& accept = answer_offers(*start_call(request, Call::ACCEPT, message.framework_id()).mutable_accept());
  auto& operation = *accept.add_operations();
  operation.set_type(mesos::Offer::Operation::LAUNCH);
  operation.mutable_launch()->mutable_task_infos()->Swap(message.mutable_tasks());
}

void to_call(mesos::KillTaskMessage& message, DriverRequest& request) {
  auto& kill = *start_call(request, Call::KILL, message.framework_id()).mutable_kill();
  *kill.mutable_task_id() = message.task_id();
  if (message.has_kill_policy()) *kill.mutable_kill_policy() = message.kill_policy();
}

void to_call(mesos::ReviveOffersMessage& message, DriverRequest& request) {
  auto& revive = *start_call(request, Call::REVIVE, message.framework_id()).mutable_revive();
  revive.mutable_roles()->Swap(message.mutable_roles());
}

void to_call(mesos::StatusUpdateAcknowledgementMessage& message, DriverRequest& request) {
  auto& acknowledge = *start_call(request, Call::ACKNOWLEDGE, message.framework_id()).mutable_acknowledge();
  *acknowledge.mutable_agent_id() = message.agent_id();
  *acknowledge.mutable_task_id() = message.task_id();
  acknowledge.set_uuid(message.uuid());
}

void to_call(mesos::ReconcileTasksMessage& message, DriverRequest& request) {
  auto& reconcile = *start_call(request, Call::RECONCILE, message.framework_id()).mutable_reconcile();
  for (const mesos::TaskStatus& status : message.statuses()) {
    auto& task = *reconcile.add_tasks();
    *task.mutable_task_id() = status.task_id();
    if (status.has_agent_id()) *task.mutable_agent_id() = status.agent_id();
  }
}

// The same three fields, under different numbers in each message that has them.
void move_executor_data(auto& from, auto& to) {
  *to.mutable_agent_id() = from.agent_id();
  *to.mutable_executor_id() = from.executor_id();
  to.mutable_data()->swap(*from.mutable_data());
}

void to_call(mesos::FrameworkToExecutorMessage& message, DriverRequest& request) {
  move_executor_data(message, *start_call(request, Call::MESSAGE, message.framework_id()).mutable_message());
}

void to_call(mesos::ResourceRequestMessage& message, DriverRequest& request) {
  auto& wanted = *start_call(request, Call::REQUEST, message.framework_id()).mutable_request();
  wanted.mutable_requests()->Swap(message.mutable_requests());
}

using DriverReader = std::optional<std::string> (*)(std::string_view body, DriverRequest& request);

template <typename Message>
std::optional<std::string> read_as(std::string_view body, DriverRequest& request) {
  Message message;
  if (auto error = wire::decode_untrusted(body, wire::Encoding::kProtobuf, message)) return error->text;
  to_call(message, request);
  return std::nullopt;
}

// But for SUBSCRIBE, a v0 Call has the bytes of a v1 one.
std::optional<std::string> read_current_call(std::string_view body, DriverRequest& request) {
  std::string_view rest = body;
  for (wire::WireField field; wire::take_field(rest, field);) {
    if (field.number == Call::kTypeFieldNumber && field.type == wire::WireType::kVarint &&
        field.varint == Call::SUBSCRIBE) {
      return read_as<mesos::DriverCall>(body, request);
    }
  }
  if (auto error = wire::decode_untrusted(body, wire::Encoding::kProtobuf, request.call)) return error->text;
  request.call.clear_subscribe();
  return std::nullopt;
}

template <typename... Messages>
DriverReader legacy_reader(std::string_view name) {
  DriverReader reader = nullptr;
  ((reader = name == Messages::descriptor()->name() ? read_as<Messages> : reader), ...);
  return reader;
}

DriverReader reader_for(std::string_view name) {
  if (name == "mesos.scheduler.Call") return read_current_call;
  if (!name.starts_with(kInternalPackage)) return nullptr;
  return legacy_reader<mesos::RegisterFrameworkMessage, mesos::ReregisterFrameworkMessage,
                       mesos::UnregisterFrameworkMessage, mesos::DeactivateFrameworkMessage,
                       mesos::LaunchTasksMessage, mesos::KillTaskMessage, mesos::ReviveOffersMessage,
                       mesos::StatusUpdateAcknowledgementMessage, mesos::ReconcileTasksMessage,
                       mesos::FrameworkToExecutorMessage, mesos::ResourceRequestMessage>(
      name.substr(kInternalPackage.size()));
}

MessageForDriver offers_message(mesos::Event::Offers& offers, const DriverContext& context) {
  // It only borrows the offers: moving them off the event's arena would copy them.
  std::shared_ptr<mesos::ResourceOffersMessage> message(
      new mesos::ResourceOffersMessage, [](mesos::ResourceOffersMessage* done) {
        done->mutable_offers()->UnsafeArenaExtractSubrange(0, done->offers_size(), nullptr);
        delete done;
      });
  for (mesos::Offer& offer : *offers.mutable_offers()) {
    message->mutable_offers()->UnsafeArenaAddAllocated(&offer);
    // A driver crashes without one pid for each offer. An agent's would take its messages past the proxy.
    // libmesos sends framework messages to this pid for ever. With an empty one it sends them to its master
    // of the moment, but logs a warning for each offer that it answers.
    message->add_pids(context.master_pid_may_change ? "" : context.master_pid);
  }
  return message;
}

MessageForDriver update_message(mesos::TaskStatus& status, const DriverContext& context) {
  auto message = std::make_unique<mesos::StatusUpdateMessage>();
  mesos::StatusUpdate& update = *message->mutable_update();
  *update.mutable_framework_id() = context.framework_id;
  if (status.has_agent_id()) *update.mutable_agent_id() = status.agent_id();
  if (status.has_executor_id()) *update.mutable_executor_id() = status.executor_id();
  update.set_timestamp(status.has_timestamp() ? status.timestamp() : epoch_seconds(context.now));
  // With only one of the two, a driver hides the uuid from its scheduler or acknowledges an empty one.
  if (!status.uuid().empty()) {
    update.set_uuid(status.uuid());
    message->set_pid(context.master_pid);
  }
  *update.mutable_status() = std::move(status);
  return message;
}

MessageForDriver failure_message(const mesos::Event::Failure& failure, const DriverContext& context) {
  if (!failure.has_agent_id()) return nullptr;
  if (!failure.has_executor_id()) {
    auto message = std::make_unique<mesos::LostSlaveMessage>();
    *message->mutable_agent_id() = failure.agent_id();
    return message;
  }
  auto message = std::make_unique<mesos::ExitedExecutorMessage>();
  *message->mutable_agent_id() = failure.agent_id();
  *message->mutable_framework_id() = context.framework_id;
  *message->mutable_executor_id() = failure.executor_id();
  message->set_status(failure.status());
  return message;
}

}  // namespace

std::variant<DriverRequest, UnreadMessage> read_driver_message(std::string_view name, std::string_view body) {
  const DriverReader read = reader_for(name);
  if (read == nullptr) return UnreadMessage{false, "no driver sends " + wire::excerpt(name)};
  DriverRequest request;
  auto error = read(body, request);
  if (!error) error = call_error(request.call);
  if (error) return UnreadMessage{true, std::string(name) + ": " + wire::excerpt(*error)};
  return request;
}

MessageForDriver driver_message_for(mesos::Event& event, const DriverContext& context) {
  switch (event.type()) {
    case mesos::Event::OFFERS:
      return offers_message(*event.mutable_offers(), context);
    case mesos::Event::UPDATE:
      if (!event.has_update()) return nullptr;
      return update_message(*event.mutable_update()->mutable_status(), context);
    case mesos::Event::FAILURE:
      return failure_message(event.failure(), context);
    case mesos::Event::RESCIND: {
      auto message = std::make_unique<mesos::RescindResourceOfferMessage>();
      *message->mutable_offer_id() = event.rescind().offer_id();
      return message;
    }
    case mesos::Event::MESSAGE: {
      auto message = std::make_unique<mesos::ExecutorToFrameworkMessage>();
      *message->mutable_framework_id() = context.framework_id;
      move_executor_data(*event.mutable_message(), *message);
      return message;
    }
    case mesos::Event::ERROR: {
      auto message = std::make_unique<mesos::FrameworkErrorMessage>();
      message->set_message(event.error().message());
      return message;
    }
    default:
      return nullptr;
  }
}

}  // namespace mpp
