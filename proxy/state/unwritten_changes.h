#pragma once

#include <string>

#include "proxy/net/handle.h"
#include "proxy/state/state_log.h"

namespace mpp {

// The last resort of a proxy that stops while its disk is full. A driver never subscribes again by itself, so
// one that the state lacks would get no offers after the restart. Some space is therefore set aside at the
// start, for a compressed file of what the state lacks at the stop. Calls block.
class UnwrittenChanges {
 public:
  explicit UnwrittenChanges(std::string state_dir);

  // Adds to the state what the last process saved, unless the state has been written or replaced since.
  void take_up(StateLog& state) const;
  // Saves how these entries differ from the state on disk, which must not be open. Logs the outcome.
  void save(const Archived& entries);

 private:
  std::string dir_;
  std::string path_;
  net::Fd space_;  // a file without a name
};

}  // namespace mpp
