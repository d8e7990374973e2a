#pragma once

#include <map>

#include "policy/cluster/usage.h"

namespace mpp {

// A launch under a limit must be part of the stored use before the master gets it. To wait for a write each
// time would slow a scheduler that launches in bursts. So a margin is stored for such a scheduler, which is a
// multiple of what it has just launched, and launches that fit into the margin wait for nothing.
class LaunchMargins {
 public:
  struct Margin {
    Amounts stored;  // with kTaskCount
    // The launches that may be in no durable record of an agent: all, and those since the last `on_written`.
    Amounts unwritten, latest;
  };

  // Counts a launch in. False if it does not fit; the margin may then have grown.
  [[nodiscard]] bool take(const Usage::HolderKey& holder, const Amounts& launched);
  // Every launch so far has been handed to the archive. `former_is_durable`: so is all that the archive had
  // at the last call. True if a margin has shrunk.
  [[nodiscard]] bool on_written(bool former_is_durable);

  [[nodiscard]] const std::map<Usage::HolderKey, Margin>& all() const { return margins_; }

 private:
  std::map<Usage::HolderKey, Margin> margins_;
};

}  // namespace mpp
