#pragma once

#include <algorithm>
#include <random>

#include "policy/time.h"

namespace mpp::net {

// Delays between retries. Each lies between half of a ceiling and the ceiling, which doubles from
// `first` up to `most`, so that those who failed together do not return together.
class Backoff {
 public:
  Backoff(Duration first, Duration most) : first_(std::min(first, most)), most_(most), ceiling_(first_) {}

  [[nodiscard]] Duration next() {
    thread_local std::minstd_rand random(std::random_device{}());
    const Duration delay(std::uniform_int_distribution(ceiling_.count() / 2, ceiling_.count())(random));
    ceiling_ = std::min(most_, 2 * ceiling_);
    return delay;
  }
  void reset() { ceiling_ = first_; }

 private:
  Duration first_;
  Duration most_;
  Duration ceiling_;
};

}  // namespace mpp::net
