#pragma once

#include <set>
#include <string>
#include <vector>

#include "policy/mesos/scheduler.pb.h"

namespace mpp {

// The SUBSCRIBEs that go ahead of a returning framework's own, where that alone could abort the master.
//
// Some masters abort when a SUBSCRIBE drops a role that the framework has suppressed, and no master tells
// which roles are suppressed. So the first SUBSCRIBE keeps every role that the framework may have there, and
// suppresses none.
//
// Mesos 1.4 drops the metrics of a driver's principal when the proxy takes over from that driver, and aborts
// when the driver goes back to it. So the first SUBSCRIBE takes over, and a second registers a framework of
// that principal for a moment, which brings the metrics back.
class RoleDetour {
 public:
  // Turns `subscribe` into the next step of the detour, if one is due. `recorded` are the roles that the
  // proxy or the master has on record for the framework, and `guessed` those that it may have taken since.
  void divert(mesos::Call::Subscribe& subscribe, const std::set<std::string>& recorded,
              const std::vector<std::string>& guessed, bool restore_metrics);
  // The master has answered the last SUBSCRIBE. True if that was a detour, and another is to follow.
  [[nodiscard]] bool on_answer(bool subscribed);

 private:
  // If the master refuses a detour for one of its roles, the framework cannot have that role suppressed
  // there, since ACLs and --roles change only with a restart. So the next try keeps fewer roles.
  enum class Step { kKeepAll, kKeepRecorded, kRestoreMetrics, kNone };

  Step next_ = Step::kKeepAll;
  Step in_flight_ = Step::kNone;
  bool restore_metrics_ = false;
};

}  // namespace mpp
