#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>

#include "policy/text/by_name.h"
#include "proxy/net/job_runner.h"
#include "proxy/net/worker.h"

namespace mpp::net {

// Keeps slow work in order without holding up the loop. Each sender has a lane, in which one piece of work
// follows another, and the lanes take turns. A piece that throws is logged and given up.
class Lanes {
 public:
  struct Load {
    std::size_t count = 0;
    std::size_t bytes = 0;
  };

  explicit Lanes(Loop& loop) : loop_(loop), runner_(loop) {}

  // `off_loop`, if set, runs on `worker()` and must not throw. `on_loop` follows, and may own what both use.
  void add(const std::string& lane, std::size_t bytes, Task off_loop, Job on_loop);
  // Runs `task` behind all that is in the lane, or at once if it is empty.
  void after(const std::string& lane, Task task);

  // What waits or runs, with the memory that waiting takes.
  [[nodiscard]] Load load(std::string_view lane) const;
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  // Its thread starts with the first use.
  [[nodiscard]] Worker& worker() { return worker_ ? *worker_ : worker_.emplace(loop_); }

 private:
  struct Piece {
    std::size_t bytes;
    Task off_loop;
    Job on_loop;
  };
  struct Lane {
    std::deque<Piece> pieces;
    std::size_t bytes = 0;
  };

  void start(const std::string& lane);
  Job take_turns();

  Loop& loop_;
  ByName<Lane> lanes_;
  std::deque<std::string> ready_;  // lanes whose first piece is due on the loop
  std::size_t bytes_ = 0;
  JobRunner runner_;
  std::optional<Worker> worker_;  // last, so that it ends before what it works on
};

}  // namespace mpp::net
