#pragma once

#include <spdlog/spdlog.h>

#include <chrono>
#include <functional>
#include <utility>

#include "proxy/net/loop.h"

namespace mpp::net {

// Reports how late a timer fires, twenty times a second. That is how long anything that became ready at the
// same moment had to wait for the loop, and it costs a busy loop nothing.
class LagWatch {
 public:
  LagWatch(Loop& loop, std::function<void(Duration)> report)
      : loop_(loop), report_(std::move(report)), timer_(loop, [this] { look(); }) {
    timer_.start({});
  }

 private:
  static constexpr std::chrono::milliseconds kPeriod{50};

  void look() {
    const Time now = loop_.now();
    const Time due = std::exchange(due_, now + kPeriod);
    timer_.start(kPeriod);
    if (due == Time()) return;  // the first wait is the program's start
    if (now - due >= std::chrono::seconds(1))
      spdlog::warn("the proxy stood still for {:.1f} s", to_seconds(now - due));
    report_(now - due);
  }

  Loop& loop_;
  std::function<void(Duration)> report_;
  Time due_;
  Timer timer_;
};

}  // namespace mpp::net
