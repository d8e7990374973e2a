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
    // The launches that may be in no durable record of an agent: all, and those since the last `begin_round`.
    Amounts unwritten, latest;
  };

  // Counts a launch in. False if it does not fit; the margin may then have grown.
  [[nodiscard]] bool take(const Usage::HolderKey& holder, const Amounts& launched);
  // The records of all agents that have changed are about to be stored, and those of the last such round are
  // durable. True if a margin has shrunk.
  [[nodiscard]] bool begin_round();

  [[nodiscard]] const std::map<Usage::HolderKey, Margin>& all() const { return margins_; }

 private:
  std::map<Usage::HolderKey, Margin> margins_;
};

}  // namespace mpp
