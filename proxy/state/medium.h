#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace mpp {

// Its text is fit to show to the administrator as it is.
class StateError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Where the bytes of a StateLog lie: a header of fixed size, and records that count only as far as
// the header says. Calls block and throw StateError. One thread uses it at a time.
class Medium {
 public:
  virtual ~Medium() = default;
  // For messages.
  [[nodiscard]] virtual std::string name() const = 0;
  // The header and then the records, or nothing if nothing was ever written. Changes nothing.
  [[nodiscard]] virtual std::optional<std::string> read() = 0;
  // Writes after the first `offset` bytes of records, and the header only once those are durable.
  virtual void append(std::string_view header, std::size_t offset, std::string_view records) = 0;
  // Replaces everything in one step.
  virtual void replace(std::string_view header, std::string_view records) = 0;
};

}  // namespace mpp
