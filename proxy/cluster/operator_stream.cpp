#include "proxy/cluster/operator_stream.h"

#include <utility>

#include "proxy/wire/codec.h"

namespace mpp {

OperatorStream::OperatorStream(net::Loop& loop, OperatorApi& api, std::size_t record_bytes,
                               Callbacks callbacks)
    : api_(api),
      callbacks_(std::move(callbacks)),
      address_(api.master().leader()->address),
      reader_(record_bytes),
      silence_(loop, [this] { break_off("the master has fallen silent"); }) {
  if (api.master().abilities().has(MasterAbilities::Defect::kOperatorEvents)) {
    call_ = api.list(mesos::OperatorCall::GET_STATE, [this](const OperatorApi::Reply& reply) {
      if (!reply.error.empty()) return end(reply);
      hold();
      on_decoded(reply.listing);
    });
    return;
  }
  silence_.start(*patience_);
  connection_.emplace(loop, *api.master().leader());
  connection_->stream(api.request(operator_call(mesos::OperatorCall::SUBSCRIBE)),
                      {.on_head = [this](const http::Response&) { api_.note_stream_opened(); },
                       .on_data = [this](std::string_view bytes) { on_data(bytes); },
                       .on_end =
                           [this](http::Result&& result) {
                             const OperatorApi::Reply reply = api_.judge(result);
                             reply.error.empty() ? break_off("the master ended the stream") : end(reply);
                           }});
}

void OperatorStream::hold() {
  ++holds_;
  if (connection_) connection_->pause();
  silence_.stop();
}

void OperatorStream::release() {
  if (connection_) connection_->resume();
  if (--holds_ == 0) on_data(std::exchange(unread_, {}));
}

void OperatorStream::on_data(std::string_view bytes) {
  if (holds_ == 0 && patience_) silence_.start(*patience_);
  mesos::OperatorEvent event;
  while (holds_ == 0) {
    const auto record = reader_.next(bytes);
    if (!record) break;
    if (!subscribed_) {
      decode_snapshot(reader_.keep(*record));
    } else if (const auto error = wire::decode(*record, wire::Encoding::kProtobuf, event)) {
      return break_off("an event is unreadable: " + *error);
    } else {
      callbacks_.on_event(event);
    }
  }
  if (!reader_.error().empty()) return break_off("the stream is unreadable: " + reader_.error());
  unread_ += bytes;
}

void OperatorStream::decode_snapshot(std::string record) {
  hold();
  call_ =
      api_.work([&worker = api_.worker(),
                 record = std::move(record)]() mutable { return read_snapshot(std::move(record), worker); },
                std::bind_front(&OperatorStream::on_decoded, this));
}

void OperatorStream::on_decoded(std::shared_ptr<const Listing> snapshot) {
  if (!snapshot) return break_off("the stream does not begin with a readable snapshot");
  subscribed_ = true;
  const double heartbeat = snapshot->heartbeat_interval_seconds;
  // Before 1.5 a master sends no heartbeats. Then only a failed poll shows that it has gone.
  patience_ = heartbeat > 0 ? std::optional(from_seconds(3 * heartbeat)) : std::nullopt;
  callbacks_.on_snapshot(std::move(snapshot));
}

void OperatorStream::break_off(std::string error) {
  api_.master().report_failure();
  end({OperatorApi::Reply::Outcome::kNotDone, std::move(error)});
}

void OperatorStream::end(const OperatorApi::Reply& reply) {
  const auto on_end = callbacks_.on_end;  // may destroy this
  on_end(reply);
}

}  // namespace mpp
