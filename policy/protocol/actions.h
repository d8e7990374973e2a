#pragma once

// What the state machines ask of the world. proxy/master_links carries it out with sockets and timers, and
// tests do with a model. No action calls into a machine before it returns, except where it says so.

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "policy/mesos/master_abilities.h"
#include "policy/mesos/scheduler.pb.h"
#include "policy/time.h"

namespace mpp {

// How a call came, and so how it goes to the master and where its answer goes.
struct CallOrigin {
  bool json = false;
  bool json_answer = false;        // of an answer that `is_answered_in_body`
  std::string authorization = {};  // the header, if the proxy passes it on
  std::function<void(int status, std::string_view text)> reply = {};  // empty for a driver
};

// Why a subscription ended without the client's asking.
struct SubscriptionEnd {
  // The master's answer to a first SUBSCRIBE that it did not take, such as 400 or 401, or 503 where it
  // could not be asked. 200 after an ERROR event, a TEARDOWN or the loss of a v1 framework's stream.
  int status = 200;
  std::string text = {};
  std::string challenge = {};  // WWW-Authenticate, with 401
  // It was subscribed, and may subscribe again: neither an ERROR nor its TEARDOWN has ended it.
  bool lost = false;
};

// For the log and the metrics.
enum class Notice {
  kInfo,
  kWarning,
  kBug,             // a transition that the table lacks; the machine ends its subscription
  kQueueFull,       // a call was past limits.queued_calls
  kInactiveDriver,  // an aborted driver's call was dropped
  kSilentDriver,    // offers were taken back from a driver that has sent nothing since a restart
};

// What one FrameworkMachine can ask for. An arrow names the machine's method that gets the result.
class Actions {
 public:
  virtual ~Actions() = default;

  // Makes the present leader the master of all that follows. Nothing if none leads.
  virtual std::optional<MasterAbilities> choose_master() = 0;
  // Asks for the master's version. With `ask_holder`, then sends a call that changes nothing, under the last
  // stream's id or a made-up one. -> on_probed
  virtual void probe(bool ask_holder, const CallOrigin& origin) = 0;
  // -> on_event, any number of times, and then on_stream_end
  virtual void open_stream(const mesos::Call& subscribe, const CallOrigin& origin) = 0;
  // No event of the stream is read while this is set. A new stream starts without.
  virtual void hold_events(bool held) = 0;
  // The stream, if there is one, stays open and becomes the former one. -> on_late_event
  virtual void set_stream_aside() = 0;
  // Each does nothing if there is none. The first also cancels a probe or a flush.
  virtual void close_stream() = 0;
  virtual void close_former_stream() = 0;

  // Sends a call under the last stream's id, and gives its size in bytes. -> on_answer, in order
  virtual std::size_t send(const mesos::Call& call, const CallOrigin& origin) = 0;
  // No answer to the calls sent so far will come, and no `on_stored`.
  virtual void drop_calls() = 0;
  // The operator's TEARDOWN. -> on_torn_down
  virtual void tear_down() = 0;
  // True if all that was put in the Archive is durable. If not: -> on_stored, also if writing fails
  virtual bool flush() = 0;

  // The one way out for events. It may change the event, and may call `on_client_left` or `drop_client`.
  virtual void deliver(mesos::Event& event) = 0;
  // Once for each call of the framework's.
  virtual void answer(const CallOrigin& origin, mesos::Call::Type type, int status,
                      std::string_view text) = 0;
  // Ends the client's subscription. Nothing is delivered after it.
  virtual void end(const SubscriptionEnd& ending) = 0;

  // -> step, soon after the present input
  virtual void wake() = 0;
  // -> step, no later than this. Of several times the earliest counts, and each step asks again.
  // Time::max() asks for nothing.
  virtual void set_timer(Time time) = 0;

  // The credentials with which it subscribed are no longer in credentials_file.
  [[nodiscard]] virtual bool secret_withdrawn() const = 0;
  // The log puts "framework ID" before `text`.
  virtual void notice(Notice notice, std::string_view text) = 0;
};

// What the machines of all frameworks can ask for together.
class SharedActions {
 public:
  virtual ~SharedActions() = default;

  [[nodiscard]] virtual bool has_leader() const = 0;
  // The operator API has failed, so the cluster view will not be known soon.
  [[nodiscard]] virtual bool view_failed() const = 0;
  // The operator's GET_FRAMEWORKS, unless one is under way. -> Machines::on_listing, unless it fails for
  // a reason that will pass
  virtual void list_frameworks() = 0;
};

}  // namespace mpp
