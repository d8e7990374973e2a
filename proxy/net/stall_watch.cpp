#include "proxy/net/stall_watch.h"

#include <utility>

#include "proxy/net/stream.h"

namespace mpp::net {

StallWatch::StallWatch(Loop& loop, Duration patience, std::function<std::size_t()> queued_bytes,
                       Task on_stall)
    : patience_(patience),
      queued_bytes_(std::move(queued_bytes)),
      timer_(loop, [this, stalled = std::move(on_stall)] {
        const std::size_t queued = queued_bytes_();
        if (queued > Stream::kLowWatermark) queued < seen_ ? start() : stalled();
      }) {}

void StallWatch::start() {
  if (timer_.pending()) return;
  seen_ = queued_bytes_();
  timer_.start(patience_);
}

}  // namespace mpp::net
