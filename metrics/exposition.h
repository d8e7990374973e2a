#pragma once

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace mpp {

// Counts by a label's value, which is a string literal.
using WordCounts = std::map<std::string_view, std::uint64_t>;

// A series that is shown from the start lets `increase()` see its first event.
[[nodiscard]] inline WordCounts zero_counts(std::initializer_list<std::string_view> words) {
  WordCounts counts;
  for (const std::string_view word : words) counts[word] = 0;
  return counts;
}

// One answer to /metrics, filled a family at a time. The counts are plain integers elsewhere: one
// thread owns them all, so the registry's locks and atomics would buy nothing.
class Exposition {
 public:
  using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;
  using Type = prometheus::MetricType;

  // Each starts a family, whose name gets the prefix "mesos_proxy_".
  Exposition& counter(const std::string& name, const char* help) { return start(name, help, Type::Counter); }
  Exposition& gauge(const std::string& name, const char* help) { return start(name, help, Type::Gauge); }
  Exposition& start(const std::string& name, const char* help, Type type) {
    families_.push_back({"mesos_proxy_" + name, help, type, {}});
    return *this;
  }

  // Each adds a series to the last family.
  void add(Labels labels, prometheus::ClientMetric series) {
    for (const auto& [name, value] : labels) series.label.push_back({std::string(name), std::string(value)});
    families_.back().metric.push_back(std::move(series));
  }
  void add(Labels labels, auto number) {
    const auto value = static_cast<double>(number);
    add(labels, prometheus::ClientMetric{.counter = {value}, .gauge = {value}});
  }

  [[nodiscard]] std::string text() const { return prometheus::TextSerializer().Serialize(families_); }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace mpp
