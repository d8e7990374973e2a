#pragma once

#include <string_view>

#include "metrics/metrics.h"
#include "proxy/net/log_limit.h"

namespace mpp {

// The protocol has no way to tell a driver that its message was dropped, so the log must.
class DriverFaults {
 public:
  DriverFaults(net::Loop& loop, Metrics& metrics) : log_(loop, "faults of drivers"), metrics_(metrics) {}

  // `reason` is a literal that Metrics::count_driver_error knows. A peer's text must come escaped.
  void report(std::string_view reason, std::string_view driver, std::string_view cause) {
    count(reason);
    log(driver, cause);
  }
  // For a message that is dropped in the ordinary course of things, and so is not logged.
  void count(std::string_view reason) { metrics_.count_driver_error(reason); }
  // `limit` is a key of the config's `limits`.
  void report_limit(std::string_view limit, std::string_view driver, std::string_view cause) {
    metrics_.count_limit(limit);
    log(driver, cause);
  }

 private:
  void log(std::string_view driver, std::string_view cause) {
    log_.warn("driver " + std::string(driver) + ": " + std::string(cause));
  }

  net::LogLimit log_;
  Metrics& metrics_;
};

}  // namespace mpp
