#include "proxy/driver/faults.h"

#include <spdlog/spdlog.h>

namespace mpp {

void DriverFaults::report(std::string_view reason, std::string_view driver, std::string_view cause) {
  metrics_.count_driver_error(reason);
  log(driver, cause);
}

void DriverFaults::report_limit(std::string_view limit, std::string_view driver, std::string_view cause) {
  metrics_.count_limit(limit);
  log(driver, cause);
}

// Anyone who reaches the port can cause these, and must not fill the disk with them.
void DriverFaults::log(std::string_view driver, std::string_view cause) {
  constexpr int kLinesPerPeriod = 100;
  if (loop_.now() >= period_ends_) {
    period_ends_ = loop_.now() + std::chrono::seconds(10);
    lines_in_period_ = 0;
  }
  if (lines_in_period_ == kLinesPerPeriod) return;
  spdlog::warn("driver {}: {}", driver, cause);
  if (++lines_in_period_ == kLinesPerPeriod)
    spdlog::warn("for a few seconds, faults of drivers are only counted");
}

}  // namespace mpp
