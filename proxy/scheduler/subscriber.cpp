#include "proxy/scheduler/subscriber.h"

#include <spdlog/spdlog.h>

#include "proxy/master/scheduler_api.h"
#include "proxy/scheduler/front_end.h"
#include "proxy/wire/codec.h"
#include "proxy/wire/json_text.h"
#include "proxy/wire/recordio.h"

namespace mpp {
namespace {

// Some clients give up after ten quiet seconds, and dropped offers make a stream quiet.
constexpr auto kQuietTime = std::chrono::seconds(5);
constexpr std::size_t kKeptRecordBytes = 4 << 20;

}  // namespace

Subscriber::Subscriber(SchedulerFrontEnd& owner, const std::string& asked_id, Arrival arrival,
                       http::ExchangePtr exchange)
    : owner_(owner),
      exchange_(std::move(exchange)),
      encoding_(arrival.events),
      quiet_(owner.links_.loop, [this] { beat(); }),
      stall_(
          owner.links_.loop, owner.links_.config.limits.request_time,
          [this] { return exchange_->queued_bytes(); }, [this] { cut_off(); }),
      link_(&owner.links_.add(asked_id, std::move(arrival), this)) {
  exchange_->on_drain([this] {
    stall_.stop();
    link_->set_paused(false);
  });
  exchange_->on_close([this] { on_close(); });
}

void Subscriber::on_close() {
  // Its last calls, such as a TEARDOWN, may still wait behind a large one.
  owner_.large_calls_.after(stream_id_, [this, &front_end = owner_, stream = stream_id_] {
    if (!front_end.subscribers_.contains(this) || stream_id_ != stream) return;
    if (!exchange_->expelled()) std::exchange(link_, nullptr)->leave();
    front_end.remove(*this);
  });
}

Subscriber::~Subscriber() {
  if (link_) link_->close();
  exchange_->on_drain(nullptr);
  exchange_->on_close(nullptr);
  exchange_->abort();
}

void Subscriber::on_event(mesos::Event& event) {
  if (stream_id_.empty()) {
    stream_id_ = new_stream_id();
    exchange_->begin_stream(200,
                            {{"Content-Type", wire::content_type(encoding_)}, {kStreamIdHeader, stream_id_}});
    owner_.links_.metrics.count_call(mesos::Call::SUBSCRIBE, 200);
  }
  if (event.type() == mesos::Event::SUBSCRIBED) {
    framework_id_ = event.subscribed().framework_id().value();
    owner_.by_framework_[framework_id_] = this;
  }
  write(event);

  if (exchange_->queued_bytes() > owner_.links_.config.limits.queued_bytes) {
    cut_off();
  } else if (exchange_->congested()) {
    link_->set_paused(true);
    stall_.start();
  }
}

// The master takes its offers back, and stops queueing events for it.
void Subscriber::cut_off() {
  spdlog::warn("framework {} does not read its events; closing its stream", wire::excerpt(framework_id_));
  owner_.links_.metrics.count_limit("queued_bytes");
  owner_.remove(*this);
}

void Subscriber::write(const mesos::Event& event) {
  std::string& record = owner_.record_;
  wire::encode(event, encoding_, record);
  exchange_->write({wire::record_prefix(record), record});
  record.clear();
  if (record.capacity() > kKeptRecordBytes) record.shrink_to_fit();
  quiet_.start(kQuietTime);
}

// The stream ends when the master falls silent, so these stop with it.
void Subscriber::beat() {
  if (exchange_->queued_bytes() > 0) return quiet_.start(kQuietTime);
  mesos::Event heartbeat;
  heartbeat.set_type(mesos::Event::HEARTBEAT);
  write(heartbeat);
}

void Subscriber::on_end(const SubscriptionEnd& ending) {
  link_ = nullptr;
  if (ending.lost) {
    // A master sends the last chunk only when a subscription is over for good, and after one Singularity
    // never subscribes again.
    exchange_->finish_as_lost();
  } else if (!stream_id_.empty()) {
    exchange_->finish();
  } else {
    const int status = ending.status == 200 ? 503 : ending.status;
    owner_.links_.metrics.count_call(mesos::Call::SUBSCRIBE, status);
    exchange_->respond(status == 401 ? unauthorized(ending.challenge, ending.text)
                                     : http::text_response(status, ending.text));
  }
  owner_.remove(*this);
}

}  // namespace mpp
