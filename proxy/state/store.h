#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "policy/archive.h"
#include "proxy/state/state_log.h"

namespace mpp {

namespace net {
class Loop;
}

// The state that outlives the process. Changes show in `entries()` at once, and are written in
// batches off the loop, each batch whole or not at all. A write that fails is logged, counted and
// tried again until it works.
class Store final : public Archive {
 public:
  // Keeps nothing beyond its own life.
  explicit Store(net::Loop& loop);
  Store(net::Loop& loop, StateLog log, std::function<void()> on_write_error = {});
  // Blocks to write what is left. Flush callbacks that still wait are dropped.
  ~Store() override;
  // If that last write fails, this gets all entries, once the medium is closed.
  void on_unwritten(std::function<void(const Archived&)> rescue) { rescue_ = std::move(rescue); }

  [[nodiscard]] const Archived& entries() const { return entries_; }
  // A copy of those whose keys start with `prefix`, without it.
  [[nodiscard]] Archived under(std::string_view prefix) const;
  void put(std::string key, std::string value) override;
  void erase(const std::string& key) override;

  // Whether all changes so far are durable, so that a flush would have nothing to wait for.
  [[nodiscard]] bool flushed() const;
  // Calls `done` on a later turn of the loop, in the order of the flushes: with true once all changes
  // so far are durable, with false if writing fails or has hung for five seconds.
  void flush(std::function<void(bool durable)> done);

 private:
  class Writer;

  Archived entries_;
  std::unique_ptr<Writer> writer_;
  std::function<void(const Archived&)> rescue_;
};

}  // namespace mpp
