#include "proxy/driver/bridge.h"

#include <spdlog/spdlog.h>

#include "proxy/wire/json_text.h"

namespace mpp {

DriverBridge::DriverBridge(BridgeServices& services, Pid pid, Arrival arrival)
    : services_(services),
      pid_(std::move(pid)),
      arrival_(std::move(arrival)),
      machine_(services.links.governor.records(), pid_.text()),
      timer_(services.links.loop, [this] { carry_out(machine_.on_timer()); }),
      stall_(
          services.links.loop, services.links.config.limits.request_time,
          [this] { return dial_back_->queued_bytes(); }, [this] { cut_off(); }) {}

DriverBridge::~DriverBridge() {
  if (link_) link_->close();
}

void DriverBridge::subscribe(DriverRequest request, Arrival arrival) {
  if (machine_.is_repeat(request, services_.links.loop.now())) return carry_out(machine_.answer());
  stall_.stop();
  // A connection's messages name the master's pid that the driver wrote to.
  if (dial_back_ && arrival.proxy.pid() != arrival_.proxy.pid())
    services_.dial_backs.drop(std::move(dial_back_));
  arrival_ = std::move(arrival);
  carry_out(machine_.subscribe(std::move(request)));
}

void DriverBridge::call(DriverRequest& request) {
  carry_out(machine_.on_call());
  if (!link_) return services_.faults.count("inactive");
  if (request.deactivate) link_->on_driver_aborted();
  link_->call(request.call, {});
}

void DriverBridge::carry_out(const DriverMachine::Todo& todo) {
  for (const DriverAction action : todo) carry_out(action);
}

void DriverBridge::carry_out(DriverAction action) {
  switch (action) {
    case DriverAction::kDial:
    case DriverAction::kDialNew:
      return dial(action == DriverAction::kDial);
    case DriverAction::kSubscribe: {
      const mesos::Call::Subscribe asked = machine_.take_subscribe();
      if (link_) link_->leave();  // which keeps its stream while the new one tries to take over
      link_ = &services_.links.add(asked.framework_info().id().value(), arrival_, this);
      return link_->subscribe(asked, {});
    }
    case DriverAction::kResume:
      link_ = &services_.links.add(machine_.id().value(), arrival_, this);
      return link_->resume();
    case DriverAction::kSendRegistered:
      return send_answer(mesos::FrameworkRegisteredMessage());
    case DriverAction::kSendReregistered:
      return send_answer(mesos::FrameworkReregisteredMessage());
    case DriverAction::kSendDisconnected:
      return services_.dial_backs.refuse(pid_, arrival_, kDisconnectedError);
    case DriverAction::kSetTimer:
      return timer_.start(machine_.delay());
    case DriverAction::kDetach:
      stall_.stop();
      if (link_) std::exchange(link_, nullptr)->close();
      return services_.dial_backs.drop(std::move(dial_back_));
    case DriverAction::kLogExit:
      return spdlog::info(
          "driver {} of framework {} ended while the proxy was away: {}", pid_.text(),
          wire::excerpt(machine_.id().value()),
          dial_back_->was_opened() ? "another process has its port" : "nothing listens on its port");
    case DriverAction::kLeave:
      if (link_) std::exchange(link_, nullptr)->leave();
      timer_.stop();
      stall_.stop();
      if (dial_back_) services_.dial_backs.finish(std::move(dial_back_));
      return services_.remove(pid_.text());
  }
}

void DriverBridge::dial(bool known) {
  if (dial_back_) {
    if (dial_back_->was_opened()) carry_out(machine_.on_open());
    return;
  }
  dial_back_ =
      known ? services_.dial_backs.dial_known(pid_, arrival_) : services_.dial_backs.dial(pid_, arrival_);
  if (!dial_back_) return leave();
  dial_back_->set_callbacks({
      .on_open =
          [this] {
            dial_back_->trust();
            carry_out(machine_.on_open());
          },
      .on_end = [this](const std::string& error) { on_hang_up(error); },
      .on_drain =
          [this] {
            stall_.stop();
            if (link_) link_->set_paused(false);
          },
      .on_no_actor = [this] { carry_out(machine_.on_no_actor()); },
  });
}

void DriverBridge::on_hang_up(const std::string& error) {
  using enum DriverMachine::HangUp;
  stall_.stop();
  if (dial_back_->was_opened()) return carry_out(machine_.on_hang_up(kClosed));
  services_.faults.report("dial_failed", pid_.text(), "cannot dial it: " + error);
  carry_out(machine_.on_hang_up(dial_back_->was_refused() ? kRefused : kUnreachable));
}

void DriverBridge::on_event(mesos::Event& event) {
  const Time now = services_.links.loop.now();
  if (event.type() == mesos::Event::SUBSCRIBED) {
    master_ = event.subscribed().master_info();
    // A driver drops a message that lacks a required field, and a master need not send master_info.
    if (!event.subscribed().has_master_info()) {
      master_.set_id(event.subscribed().framework_id().value());
      point_at_proxy(master_, arrival_.proxy);
    }
    return carry_out(machine_.on_subscribed(event.subscribed().framework_id(), now));
  }
  if (!machine_.takes_events()) return;
  const auto message = driver_message_for(event, {machine_.id(), dial_back_->sender(),
                                                  services_.links.config.high_availability.has_value(), now});
  if (message) dial_back_->send(*message);
  bound_queue();
}

void DriverBridge::on_end(const SubscriptionEnd& ending) {
  link_ = nullptr;
  if (ending.status != 200)
    dial_back_->send_error(ending.text.empty() ? http::reason_phrase(ending.status) : ending.text);
  leave();
}

void DriverBridge::send_answer(auto message) {
  *message.mutable_framework_id() = machine_.id();
  *message.mutable_master_info() = master_;
  dial_back_->send(message);
  bound_queue();
}

// After anything that queues a message. A driver's own messages do too, and no pause holds those back.
void DriverBridge::bound_queue() {
  if (dial_back_->queued_bytes() > services_.links.config.limits.queued_bytes) return cut_off();
  if (!dial_back_->congested()) return;
  link_->set_paused(true);
  stall_.start();
}

void DriverBridge::cut_off() {
  services_.faults.report_limit("queued_bytes", pid_.text(), "it does not read its messages");
  carry_out(machine_.detach());
}

}  // namespace mpp
