#pragma once

#include <map>

#include "policy/cluster/usage.h"

namespace mpp {

// A launch under a limit must be in LastKnownUse's records before the master gets it. Waiting for a write
// each time would slow a scheduler that launches in bursts. So once it has launched 5 tasks in quick
// succession, three times that much is stored as its margin, and launches that fit into the margin wait for
// no write.
class LaunchMargins {
 public:
  struct Margin {
    Amounts stored;     // resources, and a number of tasks under kTaskCount
    Amounts unwritten;  // the launches that may not be in any agent's durable record yet
    Amounts latest;     // the part of those since the last `begin_round`
  };

  // Counts a launch in. False if it does not fit; the margin may then have grown.
  [[nodiscard]] bool take(const Usage::HolderKey& holder, const Amounts& launched);
  // LastKnownUse begins a round, so the launches before the previous round are durable. True if a margin has
  // shrunk.
  [[nodiscard]] bool begin_round();

  [[nodiscard]] const std::map<Usage::HolderKey, Margin>& all() const { return margins_; }

 private:
  std::map<Usage::HolderKey, Margin> margins_;
};

}  // namespace mpp
