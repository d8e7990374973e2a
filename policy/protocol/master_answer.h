#pragma once

// The master's answers to scheduler calls, and what they tell. The proxy gives the same texts as a master.

#include <string>
#include <string_view>

#include "policy/mesos/scheduler.pb.h"

namespace mpp {

inline constexpr std::string_view kNoLeaderText = "No leader elected";
inline constexpr std::string_view kNotFoundText = "Framework cannot be found";
inline constexpr std::string_view kNotSubscribedText = "Framework is not subscribed";
inline constexpr std::string_view kNotHttpText = "Framework is not connected via HTTP";
inline constexpr std::string_view kWrongStreamText =
    "didn't match the stream ID currently associated with framework ID";
inline constexpr std::string_view kWrongPrincipalText = "Authenticated principal";
inline constexpr std::string_view kFailedOverText = "Framework failed over";

struct MasterAnswer {
  int status = 0;              // zero if no whole answer came; 200 also for a stream that ended in good order
  std::string text = {};       // the body, or why no answer came
  std::string challenge = {};  // WWW-Authenticate, with 401
  bool written = true;         // false only if no byte of the request left the proxy
};

// Who holds a framework's subscription at the master, as the answer to any call but SUBSCRIBE shows.
enum class SubscriptionState {
  kOurs,  // the stream id is the current one
  kDisconnected,
  kOtherStream,
  kOtherDriver,
  kUnknown,   // removed, or a new leader has yet to hear of it
  kRefused,   // the credentials
  kNoLeader,  // this master does not answer, does not lead, or is still starting or recovering
};
[[nodiscard]] SubscriptionState subscription_state_in(const MasterAnswer& answer);

// Mesos 1.6 and 1.7 answer RECONCILE_OPERATIONS with a SchedulerResponse, in the encoding that Accept names.
[[nodiscard]] constexpr bool is_answered_in_body(mesos::Call::Type type, int status) {
  return type == mesos::Call::RECONCILE_OPERATIONS && status == 200;
}

}  // namespace mpp
