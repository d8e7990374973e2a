#include "metrics/exposition.h"

#include <prometheus/text_serializer.h>

namespace mpp {

Exposition& Exposition::counter(std::string_view name, std::string_view help) {
  return start(name, help, prometheus::MetricType::Counter);
}

Exposition& Exposition::gauge(std::string_view name, std::string_view help) {
  return start(name, help, prometheus::MetricType::Gauge);
}

Exposition& Exposition::histogram(std::string_view name, std::string_view help) {
  return start(name, help, prometheus::MetricType::Histogram);
}

Exposition& Exposition::start(std::string_view name, std::string_view help, prometheus::MetricType type) {
  families_.push_back({"mesos_proxy_" + std::string(name), std::string(help), type, {}});
  return *this;
}

void Exposition::add(Labels labels, prometheus::ClientMetric::Histogram histogram) {
  add_series(labels).histogram = std::move(histogram);
}

prometheus::ClientMetric& Exposition::add_series(Labels labels) {
  prometheus::ClientMetric& series = families_.back().metric.emplace_back();
  for (const auto& [name, value] : labels) series.label.push_back({std::string(name), std::string(value)});
  return series;
}

std::string Exposition::text() const { return prometheus::TextSerializer().Serialize(families_); }

}  // namespace mpp
