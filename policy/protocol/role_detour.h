#pragma once

#include <set>
#include <string>

#include "policy/mesos/record.pb.h"

namespace mpp {

// Some masters abort when a SUBSCRIBE drops a role that the framework has suppressed, and no master tells
// which roles are suppressed. So a SUBSCRIBE that may drop a role follows a detour: a SUBSCRIBE that keeps
// every role that the framework may have there, and suppresses none.
class RoleDetour {
 public:
  // Turns `subscribe` into the detour if one is due. `guessed` are roles that the master may have for the
  // framework beside those of its record.
  void divert(mesos::Call::Subscribe& subscribe, const FrameworkRecord& record,
              const std::set<std::string>& guessed);
  // The master has answered the last SUBSCRIBE. True if that was a detour, and another is to follow.
  [[nodiscard]] bool on_answer(bool subscribed);

 private:
  // A master's ACLs and --roles last as long as its suppressions, so it has not suppressed a role that it
  // refuses. Each refusal leaves fewer roles to keep.
  enum class Keep { kAll, kRecorded, kNone };

  Keep next_ = Keep::kAll;
  Keep in_flight_ = Keep::kNone;
};

}  // namespace mpp
