#pragma once

#include <optional>
#include <string>

#include "policy/mesos/scheduler.pb.h"
#include "policy/time.h"

namespace mpp {

// What drives a session: its machine's Client, or a tool. These calls may come from any call into any session
// or the governor, so they never call back.
class SessionHost {
 public:
  virtual ~SessionHost() = default;
  // An event that the session made, or an offer that it had kept waiting, for the framework.
  virtual void deliver(const mesos::Event& event) = 0;
  // `next_call` has something to give, or the session has finished.
  virtual void wake() = 0;
  // When the oldest of the framework's calls came that waits for the master's answer to an earlier one.
  [[nodiscard]] virtual Time waiting_since() const { return Time::max(); }
};

// An answer that the proxy gives in place of the master's.
struct Answer {
  int status = 202;
  std::string text = {};
};

// What becomes of a framework's call.
struct Handling {
  std::optional<Answer> answer;  // if set, nothing goes to the master
  bool durable = false;          // the archive must be on disk before the call goes out
};

}  // namespace mpp
