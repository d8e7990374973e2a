#include "tests/unit/policy/simulation/scheduler.h"

#include <algorithm>

namespace mpp::simulation {

using TemperKind = Temper::Kind;

Scheduler::Scheduler(Timeline& timeline, Master& master, Proxy& proxy, Temper temper)
    : timeline_(timeline), master_(master), proxy_(proxy), temper_(std::move(temper)) {
  info_.set_user("nobody");
  info_.set_name(temper_.name);
  info_.set_principal(temper_.principal);
  info_.set_failover_timeout(temper_.failover_timeout);
  if (temper_.multi_role) info_.add_capabilities()->set_type(mesos::FrameworkInfo::Capability::MULTI_ROLE);
  if (temper_.partition_aware)
    info_.add_capabilities()->set_type(mesos::FrameworkInfo::Capability::PARTITION_AWARE);
  temper_.multi_role ? info_.add_roles(temper_.role) : info_.set_role(temper_.role);
  change_demand();
  restart(timeline_.one_in(3));
  look_after();
}

// The connection.

void Scheduler::hang_up() {
  if (line_) proxy_.hang_up(std::exchange(line_, nullptr));
  master_.close(std::exchange(stream_, nullptr));
  connection_ = std::make_shared<bool>();
  subscribed_ = false;
  offers_.clear();
}

void Scheduler::begin_anew() {
  given_up_.insert(id());
  info_.clear_id();
  tasks_.clear();
}

void Scheduler::restart(bool direct) {
  if (temper_.failover_timeout == 0) begin_anew();
  direct_ = direct && temper_.failover_timeout > 0;
  has_been_direct_ = has_been_direct_ || direct_;
  hang_up();
  timeline_.after(timeline_.between(0ms, timeline_.pick({20ms, 4000ms})), connection_, [this] { connect(); });
}

void Scheduler::tear_down() {
  if (!subscribed()) return;
  send({}, mesos::Call::TEARDOWN);
  begin_anew();
  restart(false);
}

void Scheduler::connect() {
  hang_up();
  timeline_.trace([&] { return temper_.name + (direct_ ? ": subscribes at the master" : ": subscribes"); });
  // It gives up on a SUBSCRIBE after a while, and tries again at once after the end of a stream.
  timeline_.after(6s, connection_, [this] {
    if (!subscribed_) connect();
  });
  const auto on_end = [this] {
    hang_up();
    timeline_.after(timeline_.between(100ms, 2000ms), connection_, [this] { connect(); });
  };
  mesos::Call::Subscribe subscribe;
  *subscribe.mutable_framework_info() = info_;
  suppressed_ = temper_.kind == TemperKind::kService && missing_cpus() <= 0 && !direct_;
  if (suppressed_) subscribe.add_suppressed_roles(temper_.role);
  if (direct_) {
    stream_ = std::make_shared<Connection>(timeline_, master_.address());
    stream_->on_event = [this](const mesos::Event& event) { on_event(event); };
    stream_->on_end = [on_end](const MasterAnswer& /*ending*/) { on_end(); };
    return master_.subscribe(stream_, subscribe);
  }
  line_ = std::make_shared<Line>(timeline_);
  line_->name = temper_.name;
  if (temper_.driver) line_->driver_pid = temper_.name + '-' + std::to_string(++serial_) + "@127.0.0.1:1";
  line_->on_event = [this](const mesos::Event& event) { on_event(event); };
  line_->on_revived = [this](int number) { revives_answered_ = std::max(revives_answered_, number); };
  line_->on_end = on_end;
  proxy_.subscribe(line_, subscribe);
}

void Scheduler::send(mesos::Call call, mesos::Call::Type type) {
  if (!subscribed_) return;
  call.set_type(type);
  *call.mutable_framework_id() = info_.id();
  if (!direct_) return proxy_.call(line_, call, revives_);
  master_.call(stream_, stream_->stream_id, call, [](const MasterAnswer& /*answer*/) {});
}

// Every few seconds it asks after what may have been lost.
void Scheduler::look_after() {
  timeline_.after(timeline_.between(5s, 10s), [this] { look_after(); });
  if (revives_answered_ < revives_ && subscribed()) revive();
  mesos::Call call;
  for (const auto& [task_id, task] : tasks_) {
    if (task.unconfirmed_since < timeline_.now() - 5s)
      call.mutable_reconcile()->add_tasks()->mutable_task_id()->set_value(task_id);
  }
  if (call.has_reconcile()) send(call, mesos::Call::RECONCILE);
}

// Events.

void Scheduler::on_event(const mesos::Event& event) {
  if (event.has_subscribed()) return on_subscribed(event.subscribed().framework_id().value());
  if (event.has_error()) {
    const std::string& message = event.error().message();
    timeline_.trace([&] { return temper_.name + ": ERROR " + message; });
    // The policy may give it a role that the master refuses. And a former connection of its own may get to
    // the master last, if one of the two does not go through the proxy.
    if (!message.starts_with("Not authorized") && (message != kFailedOverText || !has_been_direct_))
      throw BrokenPromise(temper_.name + " gets the error '" + message + "'");
    if (subscribed_ && message != kFailedOverText)
      throw BrokenPromise(temper_.name + " is ended for a role that it did not ask for");
    return;
  }
  if (!subscribed_) return;
  if (event.has_rescind()) offers_.erase(event.rescind().offer_id().value());
  if (event.has_update()) on_status(event.update().status());
  for (const mesos::Offer& offer : event.offers().offers()) {
    offers_[offer.id().value()] = offer;
    const bool sits = temper_.kind == TemperKind::kSitter && !calm_;
    timeline_.after(sits ? timeline_.between(5s, 45s) : temper_.thinking_time, connection_,
                    [this, offer_id = offer.id().value()] { answer_offer(offer_id); });
  }
}

void Scheduler::on_subscribed(const std::string& framework_id) {
  if (std::exchange(subscribed_, true)) return;  // the proxy has dialled the driver again
  info_.mutable_id()->set_value(framework_id);
  if (revives_answered_ < revives_ && !suppressed_) revive();
  if (temper_.kind != TemperKind::kService || direct_) return;
  mesos::Call call;
  *call.mutable_update_framework()->mutable_framework_info() = info_;
  if (suppressed_) call.mutable_update_framework()->add_suppressed_roles(temper_.role);
  send(call, mesos::Call::UPDATE_FRAMEWORK);
  if (suppressed_ && missing_cpus() > 0) revive();
}

void Scheduler::on_status(const mesos::TaskStatus& status) {
  if (status.has_uuid()) {
    mesos::Call call;
    *call.mutable_acknowledge()->mutable_agent_id() = status.agent_id();
    *call.mutable_acknowledge()->mutable_task_id() = status.task_id();
    call.mutable_acknowledge()->set_uuid(status.uuid());
    send(call, mesos::Call::ACKNOWLEDGE);
  }
  const auto task = tasks_.find(status.task_id().value());
  const bool lives = status.state() == mesos::TASK_STAGING || status.state() == mesos::TASK_RUNNING;
  if (task == tasks_.end())
    return lives ? kill(status.task_id().value()) : void();  // it was given up for lost
  task->second.unconfirmed_since = Time::max();
  if (!lives) tasks_.erase(task);
  // Beside a running executor, an offer that it has declined may do.
  if (wanted_cpus() > 0 && (!lives || temper_.has_executor)) revive();
}

// Offers.

int Scheduler::missing_cpus() const {
  int missing = demand_;
  for (const auto& [task_id, task] : tasks_) missing -= task.cpus;
  return missing;
}

int Scheduler::wanted_cpus() const {
  const int least = temper_.kind == TemperKind::kGreedy ? 1 : temper_.task_cpus;
  return missing_cpus() >= least ? least : 0;
}

void Scheduler::revive() {
  ++revives_;
  suppressed_ = false;
  if (!direct_) send({}, mesos::Call::REVIVE);
}

void Scheduler::change_demand() {
  if (temper_.kind == TemperKind::kIdle || temper_.kind == TemperKind::kSitter) return;
  demand_ = temper_.task_cpus * timeline_.below(4);
  timeline_.trace([&] { return temper_.name + ": wants " + std::to_string(demand_) + " CPUs"; });
  if (wanted_cpus() > 0) return revive();
  int surplus = -missing_cpus();
  for (auto task = tasks_.begin(); surplus > 0; surplus -= task++->second.cpus) kill(task->first);
}

void Scheduler::kill(const std::string& task_id) {
  mesos::Call call;
  call.mutable_kill()->mutable_task_id()->set_value(*killed_.insert(task_id).first);
  send(call, mesos::Call::KILL);
}

void Scheduler::add_launch(const mesos::Offer& offer, int cpus, mesos::Call::Accept& accept) {
  mesos::Offer::Operation& operation = *accept.add_operations();
  operation.set_type(mesos::Offer::Operation::LAUNCH);
  mesos::TaskInfo& task = *operation.mutable_launch()->add_task_infos();
  const bool keeper = temper_.kind == TemperKind::kKeeper;
  const bool ends = (temper_.kind == TemperKind::kWorker || keeper) && !calm_;
  task.set_name(std::to_string(ends ? 1 + timeline_.below(8) : 0));
  task.mutable_task_id()->set_value(temper_.name + ".t" + std::to_string(++serial_));
  *task.mutable_agent_id() = offer.agent_id();
  const std::string allocated_to = temper_.multi_role ? temper_.role : "";
  add_resources(*task.mutable_resources(), keeper ? 0 : cpus, cpus * kMemoryPerCpu, allocated_to);
  if (keeper)
    add_reserved(*task.mutable_resources(), {{temper_.principal, cpus}}, temper_.role, temper_.multi_role);
  if (temper_.has_executor) {
    mesos::ExecutorInfo& executor = *task.mutable_executor();
    executor.mutable_executor_id()->set_value("executor");
    executor.mutable_command()->set_value("run");
    add_resources(*executor.mutable_resources(), kExecutorCpus, kExecutorCpus * kMemoryPerCpu, allocated_to);
  } else {
    task.mutable_command()->set_value("run");
  }
  tasks_[task.task_id().value()] = {cpus, timeline_.now()};
}

void Scheduler::add_reservation(int cpus, int sign, mesos::Call::Accept& accept) const {
  mesos::Offer::Operation& operation = *accept.add_operations();
  operation.set_type(sign > 0 ? mesos::Offer::Operation::RESERVE : mesos::Offer::Operation::UNRESERVE);
  add_reserved(sign > 0 ? *operation.mutable_reserve()->mutable_resources()
                        : *operation.mutable_unreserve()->mutable_resources(),
               {{temper_.principal, cpus}}, temper_.role, temper_.multi_role);
}

void Scheduler::answer_offer(const std::string& offer_id) {
  const auto entry = offers_.extract(offer_id);
  if (entry.empty()) return;
  const mesos::Offer& offer = entry.mapped();
  const int for_executor = temper_.has_executor && offer.executor_ids().empty() ? kExecutorCpus : 0;
  int own = reserved_cpus_of(offer.resources())[temper_.principal];
  int left =
      std::min(cpus_of(offer.resources()) + own, memory_of(offer.resources()) / kMemoryPerCpu) - for_executor;
  mesos::Call::Accept accept;
  while (!direct_ && wanted_cpus() > 0 && wanted_cpus() <= left) {
    const int cpus = temper_.kind == TemperKind::kGreedy ? std::min(left, missing_cpus()) : wanted_cpus();
    if (temper_.kind == TemperKind::kKeeper && own < cpus) add_reservation(cpus - own, 1, accept);
    add_launch(offer, cpus, accept);
    own = std::max(own - cpus, 0);
    left -= cpus;
  }
  if (own > 0 && !direct_ && wanted_cpus() == 0) add_reservation(own, -1, accept);
  if (temper_.kind == TemperKind::kService && missing_cpus() <= 0 && !std::exchange(suppressed_, true))
    send({}, mesos::Call::SUPPRESS);
  const double filter = calm_ ? 3600 : temper_.filter_seconds;
  mesos::Call call;
  if (!accept.operations().empty()) {
    *accept.add_offer_ids() = offer.id();
    accept.mutable_filters()->set_refuse_seconds(filter);
    *call.mutable_accept() = accept;
    return send(call, mesos::Call::ACCEPT);
  }
  *call.mutable_decline()->add_offer_ids() = offer.id();
  call.mutable_decline()->mutable_filters()->set_refuse_seconds(filter);
  send(call, mesos::Call::DECLINE);
  // What it declines while it may not launch, it asks for again when it may.
  if (direct_ && wanted_cpus() > 0) ++revives_;
}

void Scheduler::calm_down() {
  calm_ = true;
  if (direct_) return restart(false);
  while (!offers_.empty()) answer_offer(std::string(offers_.begin()->first));
}

}  // namespace mpp::simulation
