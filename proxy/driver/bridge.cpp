#include "proxy/driver/bridge.h"

#include <spdlog/spdlog.h>

#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

// A SUBSCRIBE that comes this soon after the answer to its twin has crossed that answer.
constexpr auto kCrossingTime = std::chrono::seconds(5);
// A driver's last TEARDOWN comes on another connection, and the news of its exit may overtake it.
constexpr auto kLastWordsTime = std::chrono::milliseconds(200);

}  // namespace

DriverBridge::DriverBridge(BridgeServices& services, Pid pid, Arrival arrival)
    : services_(services),
      pid_(std::move(pid)),
      arrival_(std::move(arrival)),
      timer_(services.links.loop, [this] { on_timer(); }),
      redial_(std::chrono::seconds(1), std::chrono::seconds(30)),
      stall_(
          services.links.loop, services.links.config.limits.request_time,
          [this] { return dial_back_->queued_bytes(); }, [this] { cut_off(); }) {}

DriverBridge::~DriverBridge() {
  if (link_) link_->close();
}

void DriverBridge::subscribe(DriverRequest request, std::size_t fingerprint, Arrival arrival) {
  // Each v1 SUBSCRIBE would make another framework, or fail this one over. But a driver under zk:// that
  // really registers again has dropped offers meanwhile, and only a new subscription frees those.
  const bool has_id = request.call.has_framework_id();
  if (const auto& last = registration_) {
    const bool crossed =
        !last->master || request.force || services_.links.loop.now() < last->answered + kCrossingTime;
    if (!has_id || (fingerprint == last->fingerprint && crossed)) return send_registered();
  }

  const bool known = !framework_id().empty();
  if (has_id) id_ = request.call.framework_id();
  mesos::Call::Subscribe& asked = *request.call.mutable_subscribe();
  // With no id, it is a stored driver that the last process did not live to answer.
  if (known) *asked.mutable_framework_info()->mutable_id() = id_;
  const bool again = has_id && !request.force && services_.links.governor.records().contains(framework_id());
  registration_ = Registration{fingerprint, again, std::move(asked)};
  stall_.stop();
  if (dial_back_ && arrival.proxy.pid() != arrival_.proxy.pid())
    services_.dial_backs.drop(std::move(dial_back_));
  arrival_ = std::move(arrival);
  connect(known);
}

void DriverBridge::resume(std::string framework_id) {
  id_.set_value(std::move(framework_id));
  connect(true);
}

// False if the framework has since left or found another scheduler.
bool DriverBridge::is_awaited() const {
  const FrameworkRecord* record = services_.links.governor.frameworks().record(framework_id());
  return record && !record->has_left_at() && record->peer().driver_pid() == peer().driver_pid();
}

void DriverBridge::connect(bool known) {
  if (dial_back_) {
    if (dial_back_->was_opened()) attach();
    return;
  }
  dial_back_ =
      known ? services_.dial_backs.dial_known(pid_, arrival_) : services_.dial_backs.dial(pid_, arrival_);
  if (!dial_back_) return leave();
  dial_back_->set_callbacks({
      .on_open =
          [this] {
            dial_back_->trust();
            attach();
          },
      .on_end = [this](const std::string& error) { on_hang_up(error); },
      .on_drain =
          [this] {
            stall_.stop();
            if (link_) link_->set_paused(false);
          },
      .on_no_actor =
          [this] {
            if (!registration_) on_gone_while_away("another process has its port");
          },
  });
}

void DriverBridge::attach() {
  if (is_registering()) {
    const mesos::Call::Subscribe asked = *std::exchange(registration_->asked, std::nullopt);
    if (link_) link_->leave();  // which keeps its stream while the new one tries to take over
    link_ = &services_.links.add(asked.framework_info().id().value(), arrival_, this);
    link_->subscribe(asked, {});
  } else if (!link_) {
    if (!is_awaited()) return leave();
    link_ = &services_.links.add(framework_id(), arrival_, this);
    link_->resume();
  }
}

void DriverBridge::on_hang_up(const std::string& error) {
  const bool was_opened = dial_back_->was_opened();
  if (!was_opened) services_.faults.report("dial_failed", pid_.text(), "cannot dial it: " + error);
  stall_.stop();
  if (!was_opened && !registration_) {
    // It may only be out of reach, or the proxy out of descriptors. If it stays so, its absence ends it.
    if (!dial_back_->was_refused()) return detach();
    if (!link_) return on_gone_while_away("nothing listens on its port");
  }
  if (!link_) return leave();
  hung_up_ = true;
  timer_.start(kLastWordsTime);
}

void DriverBridge::on_gone_while_away(std::string_view sign) {
  spdlog::info("driver {} of framework {} ended while the proxy was away: {}", pid_.text(),
               wire::excerpt(framework_id()), sign);
  if (is_awaited()) attach();
  leave();
}

void DriverBridge::on_timer() {
  if (hung_up_) {
    // If only the connection broke, the driver has not noticed, and would wait for ever.
    services_.dial_backs.refuse(pid_, arrival_, kDisconnectedError);
    leave();
  } else if (!link_ && !is_registering()) {
    is_awaited() ? connect(true) : leave();
  }
}

void DriverBridge::leave() {
  if (link_) std::exchange(link_, nullptr)->leave();
  timer_.stop();
  stall_.stop();
  if (dial_back_) services_.dial_backs.finish(std::move(dial_back_));
  services_.remove(pid_.text());
}

// After anything that queues a message. A driver's own messages do too, and no pause holds those back.
void DriverBridge::bound_queue() {
  if (!link_ || is_registering() || hung_up_) return;
  if (dial_back_->queued_bytes() > services_.links.config.limits.queued_bytes) return cut_off();
  if (!dial_back_->congested()) return;
  link_->set_paused(true);
  stall_.start();
}

void DriverBridge::cut_off() {
  services_.faults.report_limit("queued_bytes", pid_.text(), "it does not read its messages");
  detach();
}

// Gives the framework up, with its failover grace, and waits for the driver as after a restart.
void DriverBridge::detach() {
  stall_.stop();
  services_.dial_backs.drop(std::move(dial_back_));
  if (link_) std::exchange(link_, nullptr)->close();
  registration_.reset();
  timer_.start(redial_.next());
}

void DriverBridge::on_event(mesos::Event& event) {
  if (event.type() == mesos::Event::SUBSCRIBED) return on_subscribed(event.subscribed());
  if (is_registering()) return;  // the driver would drop it
  const auto message = driver_message_for(
      event, {id_, dial_back_->sender(), services_.links.config.high_availability.has_value(),
              services_.links.loop.now()});
  if (message) dial_back_->send(*message);
  bound_queue();
}

void DriverBridge::on_subscribed(const mesos::Event::Subscribed& subscribed) {
  id_ = subscribed.framework_id();
  if (!registration_ || is_registering()) return;  // a resumed driver never knew that it was not registered
  mesos::MasterInfo& master = registration_->master.emplace(subscribed.master_info());
  // A driver drops a message that lacks a required field, and a master need not send master_info.
  if (!subscribed.has_master_info()) {
    master.set_id(framework_id());
    point_at_proxy(master, arrival_.proxy);
  }
  registration_->answered = services_.links.loop.now();
  send_registered();
}

void DriverBridge::on_end(const SubscriptionEnd& ending) {
  link_ = nullptr;
  if (ending.status != 200)
    dial_back_->send_error(ending.text.empty() ? http::reason_phrase(ending.status) : ending.text);
  leave();
}

void DriverBridge::send_registered() {
  if (!registration_ || !registration_->master) return;
  const auto send_as = [&](auto message) {
    *message.mutable_framework_id() = id_;
    *message.mutable_master_info() = *registration_->master;
    dial_back_->send(message);
  };
  registration_->again ? send_as(mesos::FrameworkReregisteredMessage())
                       : send_as(mesos::FrameworkRegisteredMessage());
  bound_queue();
}

void DriverBridge::call(DriverRequest& request) {
  if (!link_ && !is_registering() && is_awaited()) {
    // A stored driver has spoken first.
    connect(true);
    attach();
  }
  if (!link_) return services_.faults.count("inactive");
  if (request.deactivate) link_->on_driver_aborted();
  link_->call(request.call, {});
}

}  // namespace mpp
