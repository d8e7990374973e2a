#pragma once

#include <prometheus/metric_family.h>

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mpp {

// One answer to /metrics, filled a family at a time. The counts are plain integers elsewhere: one
// thread owns them all, so the registry's locks and atomics would buy nothing.
class Exposition {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

  // Each starts a family, whose name gets the prefix "mesos_proxy_".
  Exposition& counter(std::string_view name, std::string_view help);
  Exposition& gauge(std::string_view name, std::string_view help);
  Exposition& histogram(std::string_view name, std::string_view help);

  // Each adds a series to the last family.
  void add(Labels labels, prometheus::ClientMetric::Histogram histogram);
  void add(Labels labels, auto value) {
    prometheus::ClientMetric& series = add_series(labels);
    series.counter.value = series.gauge.value = static_cast<double>(value);
  }

  [[nodiscard]] std::string text() const;

 private:
  Exposition& start(std::string_view name, std::string_view help, prometheus::MetricType type);
  prometheus::ClientMetric& add_series(Labels labels);

  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace mpp
