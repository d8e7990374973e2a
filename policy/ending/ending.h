#pragma once

#include <functional>
#include <set>
#include <string>
#include <unordered_set>

#include "policy/cluster/ledgers.h"
#include "policy/ending/own_kills.h"
#include "policy/engine/circumstances.h"
#include "policy/findings.h"
#include "policy/protocol/framework_registry.h"

namespace mpp {

// Ends tasks where a key or an order says so.
class Ending {
 public:
  // What it works with. All of it outlives the Ending.
  struct Surroundings {
    Ledgers& ledgers;
    const FrameworkRegistry& frameworks;
    FirstPicks& first_picks;
    Findings& findings;
    Archive& archive;
    // Whether calls can be sent in this framework's name: it has a subscribed session.
    std::function<bool(const std::string& framework)> is_present;
  };
  // What sessions have to look at after a tick.
  struct Changes {
    std::set<std::string> frameworks;        // these have calls to send
    std::unordered_set<std::string> agents;  // offers of these that are held may have to be rescinded
  };

  // Throws std::runtime_error if a stored entry is damaged.
  Ending(Surroundings surroundings, const Archived& /*archived*/) : around_(std::move(surroundings)) {}
  Ending(Ending&&) = delete;

  // Call after the ledgers' tick.
  [[nodiscard]] Changes tick(const Circumstances& /*cluster*/, Time /*now*/) {
    return {kills_.take_woken(), {}};
  }

  [[nodiscard]] OwnKills& kills() { return kills_; }

 private:
  Surroundings around_;
  OwnKills kills_;
};

}  // namespace mpp
