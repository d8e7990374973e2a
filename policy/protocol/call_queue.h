#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "policy/protocol/machines.h"
#include "policy/protocol/master_answer.h"

namespace mpp {

// One framework's calls, in order, from their arrival to the master's answer.
//
// A call waits in the framework's terms and is translated when it is sent, so it is judged by what is true
// then. The proxy's own calls never wait: the Session works them out when there is room to send.
// Calls are pipelined, as far as `CallRate` allows. While a call is in flight, DECLINEs or explicit
// RECONCILEs at the end of the queue wait for its answer, and then go to the master as one request.
class CallQueue {
 public:
  // The calls in flight have an unknown outcome, and the owner must `interrupt`.
  struct Failure {
    std::string reason;
    bool master_lost = true;  // false if the stream may well be sound
  };

  CallQueue(Machines& machines, Actions& actions, SessionHost& host, Session& session,
            std::string authorization);
  CallQueue(CallQueue&&) = delete;
  // Answers every call that is left.
  ~CallQueue();

  // Whether calls may go out. Answers to those that did are taken either way.
  void set_open(bool open) { open_ = open; }
  // Closes, and gives up on the answers. A driver's calls that do no harm twice wait to go again.
  void interrupt();
  // Answers every call that has not been sent.
  void refuse_waiting();

  void add(mesos::Call& call, CallOrigin origin);
  // In the framework's name. No call may be waiting.
  void send_teardown();
  // Sends all that may go now.
  void pump();
  void on_stored();
  [[nodiscard]] std::optional<Failure> on_answer(MasterAnswer answered);

  [[nodiscard]] bool in_flight() const { return !sent_.empty(); }
  [[nodiscard]] bool empty() const { return sent_.empty() && waiting_.empty(); }
  // As in SessionHost.
  [[nodiscard]] Time waiting_since() const {
    return in_flight() && !waiting_.empty() ? waiting_.front().arrived : Time::max();
  }
  // When a call last got a 5xx or a late answer. It is now if one has waited too long.
  [[nodiscard]] Time last_failure() const;
  // For the proxy's own calls, with the latest credentials that the master has taken from the framework.
  [[nodiscard]] CallOrigin own_origin() const;

 private:
  struct Entry {
    mesos::Call::Type type = mesos::Call::UNKNOWN;
    CallOrigin origin = {};
    bool own = false;
    bool answered = false;  // by the proxy, ahead of the master
    Time arrived = {};
    MasterRateLimits::Turn turn = {};
    std::string original = {};  // in the framework's terms, while it waits or may go again
    std::uint64_t batch = 0;    // calls that may be joined have the same number; zero for any other
    // The first entry of a request has these. The entries that were joined to it follow it.
    std::size_t request_bytes = 0;
    OfferAnswers::Held held = {};

    [[nodiscard]] bool is_late(Time now) const {
      return !own && !answered && now - arrived >= kClientPatience;
    }
    [[nodiscard]] std::size_t bytes() const { return original.size() + origin.authorization.size(); }
  };
  using Entries = std::list<Entry>;
  // The latest batch of calls that may be joined.
  struct Batch {
    std::uint64_t number = 0;
    int items = 0;        // offers or tasks
    bool closed = false;  // it is sent now, without waiting for more calls to join it
    double filter = 0.0;  // of its DECLINEs
  };

  [[nodiscard]] Time now() const { return machines_.governor().now(); }
  [[nodiscard]] bool can_send() const;
  [[nodiscard]] bool is_repeatable(mesos::Call::Type type) const;
  [[nodiscard]] bool has_room_for(mesos::Call::Type type) const;
  [[nodiscard]] bool continues_batch(const mesos::Call& call, const Entry& entry, int items) const;
  [[nodiscard]] bool admit(const mesos::Call& call, Entry& entry);
  [[nodiscard]] bool take_turn(const Entry& entry);
  void send_own(const mesos::Call& call);
  void send_oldest();
  void translate(mesos::Call& call, Entries request);
  void transmit(const mesos::Call& call, Entries request, bool durable);
  void answer(const Entry& entry, int status, std::string_view text);

  Machines& machines_;
  Actions& actions_;
  SessionHost& host_;
  Session& session_;
  std::string authorization_;
  Entries waiting_;
  Entries sent_;
  std::size_t waiting_bytes_ = 0;
  std::size_t sent_bytes_ = 0;
  std::unique_ptr<mesos::Call> unstored_;  // the last of `sent_`, until the store has flushed
  Batch batch_;
  Time last_failure_;
  bool open_ = false;
};

}  // namespace mpp
