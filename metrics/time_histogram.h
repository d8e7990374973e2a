#pragma once

#include <prometheus/client_metric.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <limits>

namespace mpp {

// Times from ten microseconds to half a second.
class TimeHistogram {
 public:
  void observe(std::chrono::nanoseconds time) {
    const double seconds = std::chrono::duration<double>(time).count();
    ++counts_[static_cast<std::size_t>(std::ranges::lower_bound(kBounds, seconds) - kBounds.begin())];
    sum_ += seconds;
  }

  [[nodiscard]] prometheus::ClientMetric::Histogram value() const {
    prometheus::ClientMetric::Histogram value{.sample_sum = sum_};
    for (std::size_t i = 0; i < kBounds.size(); ++i) {
      value.sample_count += counts_[i];
      value.bucket.push_back({value.sample_count, kBounds[i]});
    }
    return value;
  }

 private:
  static constexpr std::array kBounds{1e-5,
                                      2.5e-5,
                                      5e-5,
                                      1e-4,
                                      2.5e-4,
                                      5e-4,
                                      1e-3,
                                      2.5e-3,
                                      1e-2,
                                      2.5e-2,
                                      0.1,
                                      0.5,
                                      std::numeric_limits<double>::infinity()};

  std::array<std::uint64_t, kBounds.size()> counts_{};
  double sum_ = 0;
};

}  // namespace mpp
