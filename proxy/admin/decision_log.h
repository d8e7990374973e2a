#pragma once

#include <cstddef>
#include <functional>
#include <string>

#include "policy/explain/report.pb.h"
#include "proxy/net/handle.h"
#include "proxy/net/loop.h"
#include "proxy/net/worker.h"

namespace mpp {

// A file of JSON Lines, written off the loop. A slow or full disk costs lines, never traffic.
class DecisionLog {
 public:
  static constexpr std::size_t kMaxWaitingBytes = 16 << 20;
  using OnLoss = std::function<void(std::size_t lines)>;

  // Throws std::runtime_error if the file cannot be opened for appending.
  DecisionLog(net::Loop& loop, std::string path, OnLoss on_loss);
  // Writes what is waiting.
  ~DecisionLog();

  void append(const report::Decision& decision);
  // Lines that were appended before go to the old file.
  void reopen();

 private:
  struct Outcome {
    std::size_t lost_lines = 0;
    std::string error;
  };

  void hand_over();
  Outcome write_lines(const std::string& lines);
  void lose(const Outcome& outcome);

  const std::string path_;
  OnLoss on_loss_;
  std::string batch_;
  std::size_t handed_over_bytes_ = 0;
  bool failing_ = false;
  net::Fd file_;           // the worker's, once it runs
  bool mid_line_ = false;  // the worker's: a write stopped inside a line
  net::Worker worker_;
};

}  // namespace mpp
