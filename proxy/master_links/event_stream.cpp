#include "proxy/master_links/event_stream.h"

#include <utility>

#include "proxy/master/scheduler_api.h"
#include "proxy/master_links/master_links.h"

namespace mpp {
namespace {

// Two heartbeats missed, and half an interval for the second to be late.
Duration patience_for(double heartbeat_seconds) { return from_seconds(2.5 * heartbeat_seconds); }

constexpr double kUsualHeartbeatSeconds = 15;

}  // namespace

EventStream::EventStream(MasterLinks& links, const net::Endpoint& master, const http::Request& subscribe,
                         wire::Encoding events, Handler& handler)
    : links_(links),
      encoding_(events),
      handler_(&handler),
      reader_(links.config.limits.record_bytes),
      patience_(patience_for(kUsualHeartbeatSeconds)),
      silence_(links.loop, [this] { fail("it missed its heartbeats"); }),
      next_slice_(links.loop, [this] { catch_up(); }),
      connection_(links.loop, master) {
  silence_.start(patience_);
  connection_.stream(
      subscribe, {.on_head = [this](const http::Response& head) { id_ = head.headers.get(kStreamIdHeader); },
                  .on_data = [this](std::string_view bytes) { on_data(bytes); },
                  .on_end =
                      [this](http::Result&& result) {
                        end_ = std::move(result);
                        catch_up();
                      }});
}

void EventStream::set_paused(bool paused) {
  if (std::exchange(paused_, paused) != paused) update_reading();
}

void EventStream::mute() {
  handler_ = nullptr;
  update_reading();
}

void EventStream::on_data(std::string_view bytes) {
  if (backlog_.empty()) consume(bytes);
  if (handler_) backlog_.append(bytes);
  update_reading();
}

void EventStream::consume(std::string_view& bytes) {
  while (handler_ && !held()) {
    const auto record = reader_.next(bytes);
    if (!record) {
      if (reader_.too_large()) links_.metrics.count_limit("record_bytes");
      if (!reader_.error().empty()) fail(reader_.error());
      return;
    }
    if (record->size() <= wire::EventParts::kWholeBytes) {
      hand_over(record);
    } else {
      parts_.emplace(reader_.keep(*record), encoding_);
    }
  }
}

void EventStream::hand_over(std::optional<std::string_view> whole_record) {
  const auto start = std::chrono::steady_clock::now();
  mesos::Event& event = *links_.event;
  const auto error = whole_record ? wire::decode(*whole_record, encoding_, event) : parts_->next(event);
  if (!whole_record && parts_->done()) parts_.reset();
  if (const double seconds = event.subscribed().heartbeat_interval_seconds(); seconds > 0) {
    patience_ = patience_for(seconds);
  }
  const bool outsize = !whole_record && event.type() != mesos::Event::OFFERS;  // strings lie off the arena
  error ? fail("it sent an event that cannot be read: " + *error) : handler_->on_master_event(*this, event);
  links_.event.trim(outsize);
  links_.metrics.observe(Metrics::Direction::kToFramework, std::chrono::steady_clock::now() - start);
}

void EventStream::catch_up() {
  if (handler_ && !paused_ && parts_) hand_over(std::nullopt);
  std::string_view rest = backlog_;
  consume(rest);
  if (rest.size() != backlog_.size()) backlog_ = std::string(rest);
  if (handler_ && end_ && !held() && backlog_.empty()) {
    std::exchange(handler_, nullptr)->on_stream_end(*this, *end_);
  }
  update_reading();
}

void EventStream::update_reading() {
  const bool behind = parts_ || !backlog_.empty() || end_;
  const bool reading = !handler_ || (!paused_ && !behind);
  if (std::exchange(reading_, reading) != reading) reading ? connection_.resume() : connection_.pause();
  if (handler_ && reading) {
    silence_.start(patience_);
  } else {
    silence_.stop();
  }
  if (handler_ && !paused_ && behind) next_slice_.start(Duration::zero());
}

void EventStream::fail(std::string error) {
  Handler* handler = handler_;
  mute();
  if (handler) handler->on_stream_end(*this, {.error = std::move(error)});
}

}  // namespace mpp
