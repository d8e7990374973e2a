#pragma once

#include <cstddef>
#include <functional>

#include "proxy/net/loop.h"

namespace mpp::net {

// Tells a reader that has stopped from one that is slow. A congested reader's source is paused, so its
// queue stops growing, and no limit on bytes would ever be reached.
class StallWatch {
 public:
  // `on_stall` may destroy this.
  StallWatch(Loop& loop, Duration patience, std::function<std::size_t()> queued_bytes, Task on_stall);

  // From when the reader is congested. It stops by itself once the queue is down to the low watermark.
  void start();
  void stop() { timer_.stop(); }

 private:
  Duration patience_;
  std::function<std::size_t()> queued_bytes_;
  std::size_t seen_ = 0;
  Timer timer_;
};

}  // namespace mpp::net
