#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace mpp {

// Entries that outlive the process, as found at its start.
using Archived = std::map<std::string, std::string, std::less<>>;

// Takes what must outlive the process. Calls return at once, and take effect in their order.
// A key starts with its kind, as in "framework/", and the rest may be any bytes.
// This base class keeps nothing, which suits the tools that only work a policy out.
class Archive {
 public:
  virtual ~Archive() = default;
  // NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps both
  virtual void put(std::string /*key*/, std::string /*value*/) {}
  virtual void erase(const std::string& /*key*/) {}
  // How many changes have been made, and how many of those are durable.
  [[nodiscard]] virtual std::uint64_t changes() const { return 0; }
  [[nodiscard]] virtual std::uint64_t durable_changes() const { return 0; }
  [[nodiscard]] bool flushed() const { return durable_changes() == changes(); }
};

}  // namespace mpp
