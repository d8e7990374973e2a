#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "policy/findings.h"
#include "policy/mesos/record.pb.h"
#include "policy/mesos/scheduler.pb.h"
#include "policy/rules/policy.h"
#include "policy/time.h"

namespace mpp {

class Governor;

// The transport under a session. Both calls may come from any call into any session or the
// governor, so they only queue, and never call back.
class SessionHost {
 public:
  virtual ~SessionHost() = default;
  // An event that the session made, for the framework.
  virtual void deliver(const mesos::Event& event) = 0;
  // `next_call` has something to give.
  virtual void wake() = 0;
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

// One framework's subscription, the same for both protocols. It stands between the framework's terms
// and the master's, and can outlive any number of streams from the master.
//
//   open or resume -> subscription -> on_event(SUBSCRIBED) -> calls and events -> leave
//                          ^------------- stream_lost ---------------'
//
// Calls are translated when they are sent, not when they arrive. While `ready()`, the host sends
// what `next_call` gives, and then the framework's oldest call through `on_call`. Calls may be
// pipelined, and each that went to the master gets one `on_answer`, in order.
//
// Destroying a session without `leave` means that the proxy closed it: the failover grace stays.
class Session {
 public:
  Session(Governor& governor, SessionHost& host);
  ~Session();
  Session(Session&&) = delete;

  // Chooses the rule for a SUBSCRIBE. Returns the text for an ERROR event if it is refused.
  // Nothing is stored and no other session is touched until the master has sent SUBSCRIBED.
  [[nodiscard]] std::optional<std::string> open(const mesos::Call::Subscribe& subscribe, const Peer& peer,
                                                Time now);
  // Takes up one of `Governor::records()` without the framework's help. If today's policy rejects
  // the framework, it keeps its tasks and gets no offers.
  void resume(const FrameworkRecord& record, Time now);

  // The SUBSCRIBE for the master as things stand, with the id once there is one.
  [[nodiscard]] mesos::Call subscription();
  // The master's stream has ended, or a call's outcome is unknown. Rescinds every offer and forgets
  // the calls in flight. With `catch_up`, the next SUBSCRIBED is followed by a reconciliation of all
  // tasks, and by name of those whose launch was in flight.
  void stream_lost(bool catch_up);

  // Rewrites an event in place. False if the framework is not to get it. An OFFERS event may be
  // passed in several parts. `master_info` and the master's address in texts are left to the host.
  [[nodiscard]] bool on_event(mesos::Event& event, Time now);

  // Subscribed, and no UPDATE_FRAMEWORK or TEARDOWN is in flight.
  [[nodiscard]] bool ready() const;
  // Fills `call` with a call of the proxy's own, if there is one.
  [[nodiscard]] bool next_call(mesos::Call& call, Time now);
  // Rewrites any call but SUBSCRIBE in place. It must have passed `call_error`.
  [[nodiscard]] Handling on_call(mesos::Call& call, Time now);
  // The master's answer to the oldest call in flight. `text` is rewritten for the framework.
  void on_answer(int status, std::string& text, Time now);

  // It is the framework that left. Its earlier calls should have gone through `on_call` by now.
  // From here `next_call` puts its own failover time-out back, and then `finished()` holds.
  // The stream may be renewed in between, and `subscription()` then carries that time-out.
  void leave(Time now);
  // Nothing more will be sent: the host closes the master's stream and destroys the session. This
  // follows `leave`, a TEARDOWN that the master took, an ERROR event, or another session's
  // subscription with the same id (after which the host still passes on what the stream holds).
  [[nodiscard]] bool finished() const;

  // Empty until the master has given one.
  [[nodiscard]] const std::string& id() const;
  // What the framework asked for, who it is and its real roles.
  [[nodiscard]] const FrameworkRecord& record() const;
  [[nodiscard]] const Rule& rule() const;
  // The policy that `rule()` belongs to. It lags behind the governor's until the master agrees.
  [[nodiscard]] const Policy& policy() const;
  // Why it gets no offers at all after a reload or `resume`; empty for a framework in good standing.
  [[nodiscard]] const std::string& barred() const;
  // Why the master refused the roles of today's policy; empty if it did not.
  [[nodiscard]] const std::string& update_refusal() const;
  // Some role is not suppressed.
  [[nodiscard]] bool wants_offers() const;
  [[nodiscard]] bool starved(Time now) const;
  [[nodiscard]] std::size_t offers_held() const;
  // Offers in the last ten minutes from which another scheduler's reservation was withheld.
  [[nodiscard]] bool withheld_recently(Time now) const;
};

// Why a master would answer this call with 400, or nothing. Type UNKNOWN is among the errors.
[[nodiscard]] std::optional<std::string> call_error(const mesos::Call& call);

}  // namespace mpp
