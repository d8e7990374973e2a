#include "tests/unit/policy/simulation/master.h"

#include <algorithm>

#include "policy/mesos/roles.h"
#include "policy/mesos/validation.h"
#include "policy/text/by_name.h"

namespace mpp::simulation {
namespace {

mesos::Event error_of_master(const std::string& message) {
  mesos::Event event;
  event.set_type(mesos::Event::ERROR);
  event.mutable_error()->set_message(message);
  return event;
}

bool has_forbidden_role(const mesos::FrameworkInfo& info) {
  return std::ranges::count(roles_of(info), Master::kForbiddenRole) > 0;
}

// What a step of an ACCEPT takes of the rest of its offers.
Allocator::Offer part_of(const Resources& resources, const Allocator::Offer& rest) {
  for (const mesos::Resource& resource : resources) {
    if ((resource.has_allocation_info() && resource.allocation_info().role() != rest.role) ||
        (resource.has_reservation() && resource.role() != rest.role))
      throw BrokenPromise(rest.framework +
                          " names a resource of another role: " + resource.ShortDebugString());
  }
  return {
      .cpus = cpus_of(resources), .memory = memory_of(resources), .reserved = reserved_cpus_of(resources)};
}

}  // namespace

Master::Master(Timeline& timeline, Cluster& cluster, int release, Observer observer)
    : timeline_(timeline),
      cluster_(cluster),
      observer_(std::move(observer)),
      allocator_(timeline, cluster),
      agents_(timeline, cluster,
              {[this](const std::string& id, const mesos::Event& event) {
                 if (const Framework* known = find_in(frameworks_, id)) send(known->stream, event);
               },
               [this](const mesos::OperatorEvent& event) { publish(event); }, observer_.on_kill}),
      inbox_(timeline, 0ms),
      allocation_interval_(timeline.pick({200ms, 1000ms})),
      release_(release) {
  const auto round = [this](const auto& again) -> void {
    allocate();
    timeline_.after(allocation_interval_, [again] { again(again); });
  };
  round(round);
}

std::string Master::version() const {
  return std::to_string(release_ / 10000) + '.' + std::to_string(release_ / 100 % 100) + '.' +
         std::to_string(release_ % 100);
}

const mesos::FrameworkInfo* Master::framework(const std::string& id) const {
  const Framework* found = find_in(frameworks_, id);
  return found ? &found->info : nullptr;
}

// The network.

void Master::ask(const ConnectionPtr& connection, std::function<MasterAnswer()> handle, Answered answered) {
  const auto reply = [connection, done = std::move(answered)](const MasterAnswer& answer) {
    connection->back.send([connection, done, answer] {
      if (connection->open) done(answer);
    });
  };
  if (!up_ || connection->address != address_) return reply({.text = "connection refused", .written = false});
  connection->out.send([this, reply, act = std::move(handle), reign = std::weak_ptr(reign_)] {
    inbox_.send([=] { reply(reign.expired() ? MasterAnswer{.text = "connection reset"} : act()); });
  });
}

void Master::call(const ConnectionPtr& connection, int stream_id, const mesos::Call& call,
                  Answered answered) {
  const auto handle = [this, stream_id, call] {
    const std::optional<bool> broken = std::exchange(breaking_, std::nullopt);
    const MasterAnswer answer = broken.value_or(true) ? on_call(stream_id, call) : MasterAnswer();
    timeline_.trace([&] {
      return "master: " + call.ShortDebugString() + " -> " + std::to_string(answer.status) +
             (broken ? ", lost" : "");
    });
    return broken ? MasterAnswer{.text = "connection reset"} : answer;
  };
  ask(connection, handle, std::move(answered));
}

void Master::subscribe(const ConnectionPtr& stream, const mesos::Call::Subscribe& subscribe) {
  const auto handle = [this, stream, subscribe] {
    on_subscribe(stream, subscribe);
    return MasterAnswer{200};
  };
  ask(stream, handle, [stream](const MasterAnswer& answer) {
    if (answer.status != 200) stream->on_end(answer);
  });
}

void Master::close(const ConnectionPtr& stream, Duration delay) {
  if (!stream || !std::exchange(stream->open, false)) return;
  stream->back.hold(false);
  timeline_.after(delay, [this, stream] {
    stream->out.send([this, stream] { inbox_.send([this, stream] { disconnect(stream); }); });
  });
}

void Master::end(const ConnectionPtr& stream, int status) {
  stream->back.send([stream, status] {
    if (std::exchange(stream->open, false)) stream->on_end({status});
  });
}

void Master::send(const ConnectionPtr& stream, const mesos::Event& event) {
  if (!stream) return;
  stream->back.send([stream, copy = event]() mutable {
    if (stream->open) stream->on_event(copy);
  });
}

void Master::publish(const mesos::OperatorEvent& event) {
  for (const ConnectionPtr& stream : operators_) {
    stream->back.send([stream, event] {
      if (stream->open) stream->on_operator_event(event);
    });
  }
}

// Frameworks.

void Master::publish_framework(const Framework& framework, bool added) {
  mesos::OperatorEvent event;
  event.set_type(added ? mesos::OperatorEvent::FRAMEWORK_ADDED : mesos::OperatorEvent::FRAMEWORK_UPDATED);
  auto& out = added ? *event.mutable_framework_added()->mutable_framework()
                    : *event.mutable_framework_updated()->mutable_framework();
  *out.mutable_framework_info() = framework.info;
  out.set_active(framework.stream != nullptr);
  out.set_connected(framework.stream != nullptr);
  out.set_recovered(framework.recovered);
  publish(event);
}

void Master::on_subscribe(const ConnectionPtr& stream, mesos::Call::Subscribe subscribe) {
  timeline_.trace([&] { return "master: SUBSCRIBE " + subscribe.ShortDebugString(); });
  last_call_ = {timeline_.now(), "SUBSCRIBE"};
  if (const auto error = subscription_error(subscribe))
    throw BrokenPromise("an invalid SUBSCRIBE: " + *error);
  mesos::FrameworkInfo& info = *subscribe.mutable_framework_info();
  if (has_forbidden_role(info) || removed_.contains(info.id().value())) {
    send(stream, error_of_master(has_forbidden_role(info) ? "Not authorized to use roles"
                                                          : "Framework has been removed"));
    return end(stream, 200);
  }
  if (!info.has_id()) info.mutable_id()->set_value(info.name() + '-' + std::to_string(++serial_));
  const auto [entry, added] = frameworks_.try_emplace(info.id().value(), Framework{info});
  Framework& framework = entry->second;
  if (framework.stream) {
    send(framework.stream, error_of_master(std::string(kFailedOverText)));
    end(framework.stream, 200);
  }
  withdraw_offers(entry->first);
  framework = {framework.info, stream};
  stream->stream_id = ++serial_;
  apply(framework, subscribe);
  publish_framework(framework, added);

  mesos::Event event;
  event.set_type(mesos::Event::SUBSCRIBED);
  *event.mutable_subscribed()->mutable_framework_id() = info.id();
  event.mutable_subscribed()->mutable_master_info()->set_version(version());
  send(stream, event);
  agents_.resend_updates(entry->first);
}

void Master::apply(Framework& framework, const mesos::Call::Subscribe& subscribe) {
  const std::string& id = subscribe.framework_info().id().value();
  allocator_.update(id, subscribe, release_);
  framework.info = subscribe.framework_info();
  failover_timeouts_[id] = framework.info.failover_timeout();
  agents_.update_framework(framework.info);
  const std::vector<std::string> roles = roles_of(framework.info);
  rescind_offers([&](const Allocator::Offer& offer) {
    return offer.framework == id && std::ranges::count(roles, offer.role) == 0;
  });
  timeline_.after(1ms, [this] { allocate(); });
}

void Master::rescind_offers(const std::function<bool(const Allocator::Offer&)>& test) {
  std::erase_if(allocator_.offers(), [&](const auto& offer) {
    if (!test(offer.second)) return false;
    mesos::Event event;
    event.set_type(mesos::Event::RESCIND);
    event.mutable_rescind()->mutable_offer_id()->set_value(offer.first);
    send(frameworks_.at(offer.second.framework).stream, event);
    return true;
  });
}

void Master::withdraw_offers(const std::string& framework_id) {
  std::erase_if(allocator_.offers(),
                [&](const auto& offer) { return offer.second.framework == framework_id; });
}

void Master::disconnect(const ConnectionPtr& stream) {
  std::erase(operators_, stream);
  const auto entry =
      std::ranges::find(frameworks_, stream, [](const auto& one) { return one.second.stream; });
  if (entry == frameworks_.end()) return;
  timeline_.trace([&] { return "master: " + entry->first + " has disconnected"; });
  last_call_ = {timeline_.now(), "the end of a stream"};
  Framework& framework = entry->second;
  framework.stream = nullptr;
  withdraw_offers(entry->first);
  allocator_.disconnect(entry->first);
  framework.failover_timer = std::make_shared<bool>();
  timeline_.after(from_seconds(framework.info.failover_timeout()), framework.failover_timer,
                  [this, id = entry->first] { remove_framework(id); });
}

void Master::remove_framework(const std::string& id) {
  const auto entry = frameworks_.extract(id);
  if (entry.empty()) return;
  timeline_.trace([&] { return "master: removes " + entry.key(); });
  if (entry.mapped().stream) end(entry.mapped().stream, 200);
  std::erase_if(cluster_.tasks, [&](auto& task) {
    if (task.second.framework_id() != entry.key()) return false;
    if (task.second.runs()) observer_.on_removal(task.second);
    return true;
  });
  std::erase_if(cluster_.executors,
                [&](const auto& executor) { return executor.first.first == entry.key(); });
  withdraw_offers(entry.key());
  allocator_.remove(entry.key());
  removed_.insert(entry.key());
  mesos::OperatorEvent event;
  event.set_type(mesos::OperatorEvent::FRAMEWORK_REMOVED);
  *event.mutable_framework_removed()->mutable_framework_info() = entry.mapped().info;
  publish(event);
}

bool Master::has_idle_reservation(const std::string& framework_id) const {
  const mesos::FrameworkInfo* info = framework(framework_id);
  return info && std::ranges::any_of(cluster_.agents, [&](const auto& agent) {
           return cluster_.unused_reserved(agent.second, roles_of(*info).front())[info->principal()] > 0;
         });
}

MasterAnswer Master::on_call(int stream_id, const mesos::Call& call) {
  using mesos::Call;
  if (!call.has_decline() || !(expects_declines || has_idle_reservation(call.framework_id().value())))
    last_call_ = {timeline_.now(), Call::Type_Name(call.type())};
  if (const auto error = call_error(call)) throw BrokenPromise("an invalid call: " + *error);
  if (call.type() == Call::UPDATE_FRAMEWORK && release_ < 10900)
    return {400, "Failed to validate scheduler::Call: Expecting 'type' to be present"};
  const std::string& id = call.framework_id().value();
  Framework* framework = find_in(frameworks_, id);
  if (!framework) return {400, std::string(kNotFoundText)};
  if (!framework->stream) return {403, std::string(kNotSubscribedText)};
  if (framework->stream->stream_id != stream_id)
    return {400, "The stream ID " + std::string(kWrongStreamText)};

  if (call.type() == Call::UPDATE_FRAMEWORK) {
    Call::Subscribe wanted;
    *wanted.mutable_framework_info() = call.update_framework().framework_info();
    *wanted.mutable_suppressed_roles() = call.update_framework().suppressed_roles();
    *wanted.mutable_offer_constraints() = call.update_framework().offer_constraints();
    if (const auto error = subscription_error(wanted)) throw BrokenPromise("an invalid update: " + *error);
    if (has_forbidden_role(wanted.framework_info())) return {403, "Not authorized to use roles"};
    apply(*framework, wanted);
    publish_framework(*framework, false);
    return {200};
  }
  if (call.type() == Call::SUPPRESS)
    allocator_.suppress(id, {call.suppress().roles().begin(), call.suppress().roles().end()});
  if (call.type() == Call::REVIVE) {
    allocator_.revive(id, {call.revive().roles().begin(), call.revive().roles().end()}, release_);
    timeline_.after(1ms, [this] { allocate(); });
  }
  for (const mesos::OfferID& offer_id : call.decline().offer_ids()) {
    const auto offer = allocator_.offers().extract(offer_id.value());
    if (!offer.empty()) refuse(offer.mapped(), call.decline().filters());
  }
  if (call.type() == Call::ACCEPT) on_accept(*framework, call.accept());
  if (call.type() == Call::KILL) agents_.kill(id, call.kill().task_id().value());
  if (call.type() == Call::SHUTDOWN) agents_.shut_down({id, call.shutdown().agent_id().value()});
  if (call.type() == Call::RECONCILE) agents_.reconcile(framework->info, call.reconcile());
  if (call.type() == Call::ACKNOWLEDGE) agents_.acknowledge(call.acknowledge());
  if (call.type() == Call::TEARDOWN) remove_framework(id);
  return {202};
}

// Offers.

void Master::on_accept(const Framework& framework, const mesos::Call::Accept& accept) {
  Allocator::Offer rest;
  bool valid = true;
  for (const mesos::OfferID& id : accept.offer_ids()) {
    auto offer = allocator_.offers().extract(id.value());
    valid = valid && !offer.empty() && offer.mapped().change(rest, 1);
    if (valid) rest = offer.mapped();
  }
  for (const mesos::Offer::Operation& operation : accept.operations()) {
    for (const mesos::TaskInfo& task : operation.launch().task_infos()) {
      const std::string& id = task.task_id().value();
      if (cluster_.tasks.contains(id)) throw BrokenPromise("task " + id + " is launched twice");
      valid ? launch(framework, task, rest)
            : agents_.report(framework.info.id().value(), id, task.agent_id().value(), mesos::TASK_LOST,
                             mesos::TaskStatus::REASON_INVALID_OFFERS);
    }
    if (valid && operation.has_reserve())
      change_reservation(framework, operation.reserve().resources(), 1, rest);
    if (valid && operation.has_unreserve())
      change_reservation(framework, operation.unreserve().resources(), -1, rest);
  }
  if (valid) refuse(rest, accept.filters());
}

void Master::launch(const Framework& framework, const mesos::TaskInfo& task, Allocator::Offer& rest) {
  const Allocator::Offer own = part_of(task.resources(), rest);
  Allocator::Offer all = own;
  if (!rest.contains(own) && !task.has_executor())
    throw BrokenPromise("task " + task.task_id().value() + " does not fit the real offer");
  // An executor that has exited since the offer listed it is started again, if the offer can hold it.
  const auto is_of_former_role = [&](const mesos::Resource& resource) {
    return resource.has_allocation_info() && resource.allocation_info().role() != rest.role;
  };
  const Resources& started = cluster_.executors.contains({rest.framework, rest.agent})
                                 ? mesos::ExecutorInfo::default_instance().resources()
                                 : task.executor().resources();
  if (std::ranges::any_of(started, is_of_former_role) || !all.change(part_of(started, rest), 1) ||
      !rest.change(all, -1)) {
    return agents_.report(rest.framework, task.task_id().value(), rest.agent, mesos::TASK_ERROR,
                          mesos::TaskStatus::REASON_TASK_INVALID);
  }
  observer_.on_launch(
      agents_.launch({framework.info, rest.agent, rest.role, own.cpus, own.memory, own.reserved}, task));
}

void Master::change_reservation(const Framework& framework, const Resources& resources, int sign,
                                Allocator::Offer& rest) {
  for (const auto& [principal, cpus] : part_of(resources, rest).reserved) {
    if (!rest.change({.cpus = -cpus, .reserved = {{principal, cpus}}}, sign))
      throw BrokenPromise("a reservation of " + rest.framework + " does not fit the real offer");
    cluster_.agents.at(rest.agent).reserved[rest.role][principal] += sign * cpus;
    if (sign > 0) observer_.on_reserve({framework.info, rest.agent, rest.role, cpus});
  }
}

void Master::refuse(const Allocator::Offer& rest, const mesos::Filters& filters) {
  if (filters.refuse_seconds() > 0)
    allocator_.refuse(rest, std::max(from_seconds(filters.refuse_seconds()), allocation_interval_));
}

void Master::allocate() {
  std::map<std::string, mesos::Event> events;
  for (const std::string& id : allocator_.allocate()) {
    const Allocator::Offer& made = allocator_.offers().at(id);
    const Agent& agent = cluster_.agents.at(made.agent);
    timeline_.trace([&] {
      return "master: offers " + id + " of " + made.agent + " with " + std::to_string(made.cpus) + " CPUs" +
             (Allocator::Offer{.cpus = made.cpus, .memory = made.memory}.contains(made)
                  ? ""
                  : " and reserved ones") +
             " to " + made.framework + " in " + made.role;
    });
    const bool names_role =
        has_capability(frameworks_.at(made.framework).info, mesos::FrameworkInfo::Capability::MULTI_ROLE);
    events[made.framework].set_type(mesos::Event::OFFERS);
    mesos::Offer& offer = *events[made.framework].mutable_offers()->add_offers();
    offer.mutable_id()->set_value(id);
    offer.mutable_framework_id()->set_value(made.framework);
    *offer.mutable_agent_id() = agent.info.id();
    offer.set_hostname(agent.info.hostname());
    *offer.mutable_attributes() = agent.info.attributes();
    if (names_role) offer.mutable_allocation_info()->set_role(made.role);
    add_resources(*offer.mutable_resources(), made.cpus, made.memory, names_role ? made.role : "");
    add_reserved(*offer.mutable_resources(), made.reserved, made.role, names_role);
    if (const Executor* executor = find_in(cluster_.executors, std::pair(made.framework, made.agent)))
      *offer.add_executor_ids() = executor->info.executor_id();
  }
  for (const auto& [id, event] : events) send(frameworks_.at(id).stream, event);
}

mesos::OperatorResponse::GetState Master::state() const {
  mesos::OperatorResponse::GetState state;
  agents_.list(state);
  for (const auto& [id, framework] : frameworks_) {
    auto& out = *state.mutable_get_frameworks()->add_frameworks();
    *out.mutable_framework_info() = framework.info;
    out.set_active(framework.stream != nullptr);
    out.set_connected(framework.stream != nullptr);
    out.set_recovered(framework.recovered);
  }
  return state;
}

// Faults.

void Master::fail_over(int release, Duration downtime) {
  if (!std::exchange(up_, false)) return;
  for (const auto& [id, framework] : std::exchange(frameworks_, {})) {
    if (framework.stream) end(framework.stream, 0);
  }
  for (const ConnectionPtr& stream : std::exchange(operators_, {})) end(stream, 0);
  agents_.fail_over();
  reign_ = std::make_shared<bool>();
  allocator_.clear();
  removed_.clear();
  inbox_.hold(false);
  observer_.on_leader();
  timeline_.after(downtime, [this, release] {
    up_ = true;
    release_ = release;
    address_ += timeline_.below(2);
    timeline_.trace([&] { return "master: " + version() + " leads at address " + std::to_string(address_); });
    observer_.on_leader();
    for (auto& entry : cluster_.agents) {
      if (entry.second.state != Agent::State::kAwaited) continue;
      timeline_.after(timeline_.between(0ms, timeline_.pick({500ms, 8000ms})), reign_,
                      [this, &agent = entry.second] { admit(agent); });
    }
  });
}

void Master::partition(Agent& agent, Duration time) {
  if (!agent.registered()) return;
  timeline_.trace([&] { return "master: " + agent.id() + " is unreachable"; });
  agents_.mark_unreachable(agent, release_);
  rescind_offers([&](const Allocator::Offer& offer) { return offer.agent == agent.id(); });
  mesos::Event lost;
  lost.set_type(mesos::Event::FAILURE);
  *lost.mutable_failure()->mutable_agent_id() = agent.info.id();
  for (const auto& [id, framework] : frameworks_) send(framework.stream, lost);
  const auto come_back = [this, &agent](const auto& again) -> void {
    if (!up_) return timeline_.after(1s, [again] { again(again); });
    admit(agent);
    observer_.on_return();
  };
  timeline_.after(time, [come_back] { come_back(come_back); });
}

void Master::admit(Agent& agent) {
  timeline_.trace([&] { return "master: " + agent.id() + " has returned"; });
  const auto recover = [&](const Use& use) {
    if (use.agent != agent.id() || frameworks_.contains(use.framework_id())) return;
    if (release_ == 10500 && !operators_.empty())
      throw BrokenPromise("the master aborts, as it tells an operator of a returning task (MESOS-8601)");
    mesos::Call::Subscribe recovered;
    *recovered.mutable_framework_info() = use.framework;
    allocator_.update(use.framework_id(), recovered, release_);
    allocator_.disconnect(use.framework_id());
    publish_framework(frameworks_[use.framework_id()] = {use.framework, nullptr, true}, true);
  };
  for (const auto& [id, task] : cluster_.tasks) recover(task);
  for (const auto& [key, executor] : cluster_.executors) recover(executor);
  agents_.admit(agent, release_);
  for (const auto& [id, framework] : frameworks_) agents_.update_framework(framework.info);
  mesos::OperatorEvent event;
  event.set_type(mesos::OperatorEvent::AGENT_ADDED);
  agents_.describe(agent, *event.mutable_agent_added()->mutable_agent());
  publish(event);
}

void Master::freeze(Duration time) {
  inbox_.hold(true);
  timeline_.after(time, [this] { inbox_.hold(false); });
}

void Master::cut_a_stream() {
  std::vector<ConnectionPtr> streams = operators_;
  for (const auto& [id, framework] : frameworks_) {
    if (framework.stream) streams.push_back(framework.stream);
  }
  if (streams.empty()) return;
  const ConnectionPtr stream = streams[timeline_.below(static_cast<int>(streams.size()))];
  end(stream, 0);
  disconnect(stream);
}

}  // namespace mpp::simulation
