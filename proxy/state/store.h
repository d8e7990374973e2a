#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "policy/archive.h"
#include "proxy/net/backoff.h"
#include "proxy/net/worker.h"
#include "proxy/state/state_log.h"

namespace mpp {

// The state that outlives the process. Changes show in `entries()` at once, and are written in
// batches off the loop, each batch whole or not at all. A write that fails is logged, counted and
// tried again until it works.
class Store final : public Archive {
 public:
  // Without a `log`, it keeps nothing beyond its own life.
  explicit Store(net::Loop& loop, std::optional<StateLog> log = {},
                 std::function<void()> on_write_error = {});
  // Blocks to write what is left. Flush callbacks that still wait are dropped.
  ~Store() override;
  // If that last write fails, this gets all entries, once the medium is closed.
  void on_unwritten(std::function<void(const Archived&)> rescue) { rescue_ = std::move(rescue); }

  [[nodiscard]] const Archived& entries() const { return entries_; }
  // A copy of those whose keys start with `prefix`, without it.
  [[nodiscard]] Archived under(std::string_view prefix) const;
  void put(std::string key, std::string value) override;
  void erase(const std::string& key) override;

  [[nodiscard]] std::uint64_t changes() const override { return changes_; }
  [[nodiscard]] std::uint64_t durable_changes() const override { return durable_; }
  // Calls `done` on a later turn of the loop, in the order of the flushes: with true once all changes
  // so far are durable, with false if writing fails or has hung for five seconds.
  void flush(std::function<void(bool durable)> done);

 private:
  struct Flush {
    std::uint64_t changes;
    std::function<void(bool)> done;
  };

  void change(const std::string& key, std::optional<std::string> value);
  std::optional<std::string> commit(Changes changes);
  void write();
  void written(std::uint64_t changes, const std::optional<std::string>& error);
  void on_hang();
  void fail(const std::string& error);
  void answer_soon();
  void answer();

  Archived entries_;
  std::function<void(const Archived&)> rescue_;
  std::optional<StateLog> log_;  // the worker's, while there is one
  std::function<void()> on_error_;
  Changes gathered_;
  std::uint64_t changes_ = 0;
  std::uint64_t durable_ = 0;
  bool writing_ = false;
  bool failing_ = false;
  std::deque<Flush> waiting_;
  std::shared_ptr<bool> alive_ = std::make_shared<bool>();
  net::Backoff backoff_{std::chrono::milliseconds(200), std::chrono::seconds(5)};
  net::Timer start_;
  net::Timer hang_;
  net::Timer answer_;
  std::optional<net::Worker> worker_;
};

}  // namespace mpp
