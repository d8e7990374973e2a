#include "proxy/driver/bridge.h"

#include <spdlog/spdlog.h>

#include "proxy/driver/offer_answer.h"
#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

// A SUBSCRIBE that comes this soon after the answer to its twin has crossed that answer.
constexpr auto kCrossingTime = std::chrono::seconds(5);
// A driver's last TEARDOWN comes on another connection, and the news of its exit may overtake it.
constexpr auto kLastWordsTime = std::chrono::milliseconds(200);
constexpr auto kDeclineAgainTime = std::chrono::milliseconds(500);
// How long a resumed driver may hold offers before its first call.
constexpr auto kSilenceTime = std::chrono::seconds(10);

// A master ignores these calls from a driver, and one before 1.9 does not know UPDATE_FRAMEWORK.
bool is_dropped_by_master(mesos::Call::Type type, const MasterAbilities& master) {
  return type == mesos::Call::RECONCILE_OPERATIONS || type == mesos::Call::ACKNOWLEDGE_OPERATION_STATUS ||
         (type == mesos::Call::UPDATE_FRAMEWORK && master.known() &&
          !master.can(MasterAbilities::Feature::kUpdateFramework));
}

// A master sends a driver an error only for an update that it has read and refused. It drops an invalid call.
bool aborts_driver(mesos::Call::Type type, int status, std::string_view text) {
  return type == mesos::Call::UPDATE_FRAMEWORK && (status == 400 || status == 403) &&
         !text.starts_with("Failed to ") && !text.starts_with("Framework cannot be found");
}

}  // namespace

class DriverBridge::Subscription final : public FrameworkClient {
 public:
  explicit Subscription(DriverBridge& bridge) : bridge_(bridge) {}
  Subscription(Subscription&&) = delete;
  ~Subscription() override {
    if (framework != nullptr) framework->close();
  }

  void leave() {
    if (framework != nullptr) std::exchange(framework, nullptr)->leave();
  }

  // A replaced subscription is told that it failed over, which is no news for the driver.
  void on_event(mesos::Event& event) override {
    if (bridge_.current_.get() == this) bridge_.on_event(event);
  }
  void on_end(const LinkEnd& ending) override {
    framework = nullptr;
    if (bridge_.current_.get() == this) bridge_.on_end(ending);
  }

  FrameworkLink* framework = nullptr;

 private:
  DriverBridge& bridge_;
};

DriverBridge::DriverBridge(BridgeServices& services, Pid pid, Arrival arrival)
    : services_(services),
      pid_(std::move(pid)),
      arrival_(std::move(arrival)),
      self_(std::make_shared<DriverBridge*>(this)),
      timer_(services.loop, [this] { on_timer(); }),
      redial_(std::chrono::seconds(1), std::chrono::seconds(30)),
      stall_(
          services.loop, services.limits.request_time, [this] { return dial_back_->queued_bytes(); },
          [this] { cut_off(); }),
      silence_(services.loop, [this] { on_silence(); }),
      silence_filter_(std::chrono::seconds(10), std::chrono::seconds(60)) {}

DriverBridge::~DriverBridge() = default;

void DriverBridge::subscribe(DriverRequest request, std::size_t fingerprint, Arrival arrival) {
  // Each v1 SUBSCRIBE would make another framework, or fail this one over. But a driver under zk:// that
  // really registers again has dropped offers meanwhile, and only a new subscription frees those.
  const bool has_id = request.call.has_framework_id();
  const bool crossed = !master_ || request.force || services_.loop.now() < registered_at_ + kCrossingTime;
  if (fingerprint_ && (!has_id || (fingerprint == fingerprint_ && crossed))) {
    if (master_) send_registered();
    return bound_queue();
  }

  const bool known = !framework_id().empty();
  if (has_id) id_ = request.call.framework_id();
  asked_ = std::move(*request.call.mutable_subscribe());
  // With no id, it is a stored driver that the last process did not live to answer.
  if (known) *asked_->mutable_framework_info()->mutable_id() = id_;
  reregisters_ =
      has_id && !request.force && services_.frameworks.governor().records().contains(framework_id());
  fingerprint_ = fingerprint;
  heard_ = true;
  master_.reset();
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

// Null if the framework has since left or found another scheduler.
const FrameworkRecord* DriverBridge::waiting_record() const {
  const auto& records = services_.frameworks.governor().records();
  const auto found = records.find(framework_id());
  if (found == records.end() || found->second.has_left_at()) return nullptr;
  return found->second.peer().driver_pid() == peer().driver_pid() ? &found->second : nullptr;
}

void DriverBridge::connect(bool known) {
  if (dial_back_) {
    if (dial_back_->was_opened()) attach();
    return;
  }
  dial_back_ =
      known ? services_.dial_backs.dial_known(pid_, arrival_) : services_.dial_backs.dial(pid_, arrival_);
  if (!dial_back_) return end();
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
            if (current_) current_->framework->set_paused(false);
          },
      .on_no_actor =
          [this] {
            if (!fingerprint_) on_gone_while_away("another process has its port");
          },
  });
}

void DriverBridge::attach() {
  if (asked_) {
    if (!replaced_) replaced_ = std::move(current_);
    offers_.clear();
    owed_.clear();
    deactivated_ = false;
    current_ = std::make_unique<Subscription>(*this);
    current_->framework = &services_.frameworks.subscribe(*asked_, arrival_, *current_);
    asked_.reset();
  } else if (!current_) {
    const FrameworkRecord* record = waiting_record();
    if (record == nullptr) return end();
    current_ = std::make_unique<Subscription>(*this);
    current_->framework = &services_.frameworks.resume(*record, arrival_, *current_);
  }
}

void DriverBridge::on_hang_up(const std::string& error) {
  const bool was_opened = dial_back_->was_opened();
  if (!was_opened) services_.faults.report("dial_failed", pid_.text(), "cannot dial it: " + error);
  stall_.stop();
  if (!was_opened && !fingerprint_) {
    // It may only be out of reach, or the proxy out of descriptors. AbsenceWatch ends it if it stays so.
    if (!dial_back_->was_refused()) return detach();
    if (!current_) return on_gone_while_away("nothing listens on its port");
  }
  if (!current_) return end();
  hung_up_ = true;
  timer_.start(kLastWordsTime);
}

void DriverBridge::on_gone_while_away(std::string_view sign) {
  spdlog::info("driver {} of framework {} ended while the proxy was away: {}", pid_.text(),
               wire::excerpt(framework_id()), sign);
  attach();
  leave();
}

void DriverBridge::on_timer() {
  if (hung_up_) {
    // If only the connection broke, the driver has not noticed, and would wait for ever.
    services_.dial_backs.refuse(pid_, arrival_, kDisconnectedError);
    leave();
  } else if (current_) {
    decline_owed_offers();
  } else if (!asked_) {
    waiting_record() != nullptr ? connect(true) : end();
  }
}

void DriverBridge::leave() {
  if (current_) current_->leave();
  end();
}

// After anything that queues a message. A driver's own messages do too, and no pause holds those back.
void DriverBridge::bound_queue() {
  if (!current_ || asked_ || hung_up_) return;
  if (dial_back_->queued_bytes() > services_.limits.queued_bytes) return cut_off();
  if (!dial_back_->congested()) return;
  current_->framework->set_paused(true);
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
  if (current_) std::exchange(current_->framework, nullptr)->close();
  services_.loop.retire(std::move(current_));
  fingerprint_.reset();
  heard_ = false;
  master_.reset();
  offers_.clear();
  owed_.clear();
  timer_.start(redial_.next());
}

void DriverBridge::end() {
  if (!self_) return;
  self_.reset();
  timer_.stop();
  silence_.stop();
  stall_.stop();
  if (replaced_) replaced_->leave();
  if (dial_back_) services_.dial_backs.finish(std::move(dial_back_));
  services_.remove(pid_.text());
}

void DriverBridge::on_event(mesos::Event& event) {
  if (event.type() == mesos::Event::SUBSCRIBED) return on_subscribed(event.subscribed());
  // The driver is registering again, and would drop it.
  if (asked_) return;
  if (event.type() == mesos::Event::RESCIND) offers_.erase(event.rescind().offer_id().value());
  if (event.type() == mesos::Event::OFFERS) {
    if (services_.stopping) return;  // the master frees them when the stream closes
    if (!heard_ && !silence_.pending()) silence_.start(kSilenceTime);
    for (const mesos::Offer& offer : event.offers().offers()) offers_.insert(offer.id().value());
    if (deactivated_) return take_back_offers();
  }
  send(event);
  bound_queue();
}

void DriverBridge::on_subscribed(const mesos::Event::Subscribed& subscribed) {
  replaced_.reset();
  id_ = subscribed.framework_id();
  if (!fingerprint_ || asked_) return;  // a resumed driver never knew that it was not registered
  master_ = subscribed.master_info();
  // A driver drops a message that lacks a required field, and a master need not send master_info.
  if (!subscribed.has_master_info()) {
    master_->set_id(framework_id());
    point_at_proxy(*master_, arrival_.proxy);
  }
  registered_at_ = services_.loop.now();
  send_registered();
}

void DriverBridge::on_end(const LinkEnd& ending) {
  if (ending.status != 200) {
    dial_back_->send_error(ending.text.empty() ? std::string(http::reason_phrase(ending.status))
                                               : ending.text);
  }
  end();
}

void DriverBridge::send_registered() {
  const auto send_as = [&](auto message) {
    *message.mutable_framework_id() = id_;
    *message.mutable_master_info() = *master_;
    dial_back_->send(message);
  };
  reregisters_ ? send_as(mesos::FrameworkReregisteredMessage())
               : send_as(mesos::FrameworkRegisteredMessage());
}

void DriverBridge::send(mesos::Event& event) {
  const auto message =
      driver_message_for(event, {id_, dial_back_->sender(), services_.has_standbys, services_.loop.now()});
  if (message) dial_back_->send(*message);
}

void DriverBridge::call(DriverRequest& request) {
  heard_ = true;
  if (!current_ && !asked_) {
    // A stored driver has spoken first.
    connect(true);
    attach();
  }
  const mesos::Call::Type type = request.call.type();
  const bool wants_offers = type == mesos::Call::REVIVE || type == mesos::Call::UPDATE_FRAMEWORK;
  if (!self_ || !current_ || (deactivated_ && wants_offers)) return services_.faults.count("inactive");
  forward(request.call);
  if (request.deactivate) {
    deactivated_ = true;
    take_back_offers();
  }
  bound_queue();
}

// A driver never sees the answer to a call, so whatever it must learn from one becomes a message.
void DriverBridge::forward(mesos::Call& call) {
  const mesos::Call::Type type = call.type();
  if (is_dropped_by_master(type, current_->framework->session().negotiation().master())) return;
  const OfferAnswer answered(call);

  const auto outcome = std::make_shared<int>(0);
  auto reply = [outcome, type, weak = std::weak_ptr(self_)](int status, std::string_view text) {
    *outcome = status;
    const auto self = weak.lock();
    if (self && (*self)->dial_back_ && aborts_driver(type, status, text))
      (*self)->dial_back_->send_error(text);
  };
  current_->framework->call(call, {.reply = std::move(reply)});
  if (*outcome != 503) {
    for (const std::string& id : answered.offer_ids()) {
      offers_.erase(id);
      owed_.erase(id);
    }
    return;
  }

  // It found the queue full. An error would abort the driver, so the call counts as lost on the way.
  for (mesos::Event& update :
       answered.lost_updates(current_->framework->session().record().asked().framework_info())) {
    send(update);
  }
  for (const std::string& id : answered.offer_ids()) owed_.insert(offers_.extract(id));
  if (!hung_up_ && !timer_.pending()) timer_.start(kDeclineAgainTime);
}

// v1 has no call that deactivates. With every role suppressed, this comes nearest.
void DriverBridge::take_back_offers() {
  owed_.merge(offers_);
  decline_owed_offers();
}

bool DriverBridge::rescind_offers() {
  mesos::Event event;
  event.set_type(mesos::Event::RESCIND);
  for (const std::string& id : offers_) {
    event.mutable_rescind()->mutable_offer_id()->set_value(id);
    if (dial_back_) send(event);
  }
  return !offers_.empty();
}

void DriverBridge::on_silence() {
  if (heard_ || !current_ || !rescind_offers()) return;
  services_.faults.report(
      "silent", pid_.text(),
      "it has sent nothing since the proxy dialled it again, so its offers are taken back");
  owed_.merge(offers_);
  decline_owed_offers(silence_filter_.next());
}

void DriverBridge::decline_owed_offers(Duration filter) {
  if (owed_.empty()) return;
  mesos::Call call;
  call.set_type(mesos::Call::DECLINE);
  *call.mutable_framework_id() = id_;
  for (const std::string& id : owed_) call.mutable_decline()->add_offer_ids()->set_value(id);
  call.mutable_decline()->mutable_filters()->set_refuse_seconds(to_seconds(filter));
  forward(call);
}

}  // namespace mpp
