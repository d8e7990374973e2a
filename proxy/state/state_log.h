#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "policy/archive.h"
#include "proxy/state/medium.h"

namespace mpp {

// New values by key. No value erases the entry.
using Changes = std::map<std::string, std::optional<std::string>, std::less<>>;

// The stored form of the state (docs/operations.md has the format): changes are appended, and the
// whole is written anew once half of it is obsolete. So a change costs the same however many
// entries there are. Calls block and throw StateError.
class StateLog {
 public:
  // Format 2 is format 1 with orders among the entries. Former releases would pass over those and so lift a
  // hold, so it is written just while one stands.
  static constexpr unsigned kFormat = 2;
  static constexpr std::string_view kOrderKeys = "order/";

  // Reads the medium, and changes nothing on it.
  explicit StateLog(std::unique_ptr<Medium> medium);

  [[nodiscard]] const Archived& entries() const { return entries_; }
  // Makes all of the changes durable or none. Those that failed go out with the next commit.
  void commit(Changes changes);

 private:
  void parse(std::string_view image);
  void apply(std::string key, std::optional<std::string> value);
  void rewrite();
  [[nodiscard]] unsigned format() const;

  std::unique_ptr<Medium> medium_;
  Archived entries_;
  std::size_t live_bytes_ = 0;  // what the entries take as records
  std::size_t length_ = 0;      // of the records on the medium
  std::uint32_t checksum_ = 0;  // of those
  bool appendable_ = false;     // the medium is known to hold just what was committed
};

}  // namespace mpp
