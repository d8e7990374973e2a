#pragma once

// The life of one framework at the master: its phases, and the one table of transitions between them.
// FrameworkMachine decides when each trigger holds. A transition that the table lacks is a bug.

#include <array>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace mpp {

enum class Phase {
  kAbsent,       // it has no client and no stream, and lives on the failover grace
  kWaiting,      // for a leader, or for the next attempt
  kProbing,      // the master is asked for its version, and who holds the framework by now
  kSubscribing,  // SUBSCRIBE has been sent
  kStoring,      // SUBSCRIBED has come, and waits until the framework's record is durable
  kSubscribed,   // calls and events pass
  kLeaving,      // the client has left, and the master is given the framework's own failover time-out
  kDraining,     // the stream has ended, and answers may still come: TEARDOWN's often does
  kFinished,     // no more calls go out, and the stream's last events still pass
  kClosing,      // the client has been told of the end, and answers may still come
  kGone,         // the machine can be destroyed
};

enum class Trigger {
  kStart,        // a client subscribes or is dialled again, or an absent framework is overdue
  kProbe,        // a master leads, and the framework has an id
  kSubscribe,    // nothing speaks against a SUBSCRIBE
  kSubscribed,   // the master has sent SUBSCRIBED
  kStored,       // the record is durable
  kLeave,        // the client has left, and its last call is answered
  kStreamEnded,  // by the master, or by its silence
  kRetry,        // the attempt or the subscription has failed, and the proxy tries again
  kFinish,       // it was torn down, has failed over, or has its own time-out back
  kEnd,          // the proxy closes its streams
  kKeepGrace,    // the master still has it, with the failover grace
  kForget,       // nothing is left to watch, or another machine watches it
};

// A set of phases, with a bit for each.
constexpr unsigned phases(auto... members) { return ((1U << static_cast<unsigned>(members)) | ...); }

struct Transition {
  Trigger trigger;
  unsigned from;
  Phase to;
};

inline constexpr auto kTransitions = [] {
  using enum Phase;
  return std::to_array<Transition>({
      {Trigger::kStart, phases(kAbsent), kWaiting},
      {Trigger::kProbe, phases(kWaiting), kProbing},
      {Trigger::kSubscribe, phases(kWaiting, kProbing, kSubscribing), kSubscribing},
      {Trigger::kSubscribed, phases(kSubscribing), kStoring},
      {Trigger::kStored, phases(kStoring), kSubscribed},
      {Trigger::kLeave, phases(kSubscribed), kLeaving},
      {Trigger::kStreamEnded, phases(kStoring, kSubscribed, kLeaving), kDraining},
      {Trigger::kRetry, phases(kWaiting, kProbing, kSubscribing, kStoring, kSubscribed, kLeaving, kDraining),
       kWaiting},
      {Trigger::kFinish, phases(kStoring, kSubscribed, kLeaving), kFinished},
      {Trigger::kEnd,
       phases(kWaiting, kProbing, kSubscribing, kStoring, kSubscribed, kLeaving, kDraining, kFinished),
       kClosing},
      {Trigger::kKeepGrace, phases(kClosing), kAbsent},
      {Trigger::kForget, phases(kAbsent, kClosing), kGone},
  });
}();

[[nodiscard]] constexpr std::optional<Phase> next_phase(Phase phase, Trigger trigger) {
  for (const Transition& row : kTransitions) {
    if (row.trigger == trigger && (row.from & phases(phase)) != 0) return row.to;
  }
  return std::nullopt;
}

[[nodiscard]] constexpr std::string_view name_of(Phase phase) {
  constexpr std::array kNames = {"absent",  "waiting",  "probing",  "subscribing", "storing", "subscribed",
                                 "leaving", "draining", "finished", "closing",     "gone"};
  return kNames.at(static_cast<std::size_t>(phase));
}

}  // namespace mpp
