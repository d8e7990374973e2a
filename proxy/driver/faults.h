#pragma once

#include <string_view>

#include "metrics/metrics.h"
#include "proxy/net/loop.h"

namespace mpp {

// The protocol has no way to tell a driver that its message was dropped, so the log must.
class DriverFaults {
 public:
  DriverFaults(net::Loop& loop, Metrics& metrics) : loop_(loop), metrics_(metrics) {}

  // `reason` is a literal that Metrics::count_driver_error knows. A peer's text must come escaped.
  void report(std::string_view reason, std::string_view driver, std::string_view cause);
  // `limit` is a key of the config's `limits`.
  void report_limit(std::string_view limit, std::string_view driver, std::string_view cause);

 private:
  void log(std::string_view driver, std::string_view cause);

  net::Loop& loop_;
  Metrics& metrics_;
  Time period_ends_;
  int lines_in_period_ = 0;
};

}  // namespace mpp
