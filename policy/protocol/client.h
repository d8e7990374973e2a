#pragma once

#include "policy/protocol/call_queue.h"

namespace mpp {

// The scheduler at the near end of a FrameworkMachine: whether it is still there, and the one way out for its
// events. It also keeps offers from a driver that would only sit on them.
class Client final : public SessionHost {
 public:
  enum class State {
    kPresent,
    kRedialled,         // a driver that was dialled again and has yet to send a call; it may no longer listen
    kAborted,           // a driver that takes no offers
    kLeft,              // of its own accord
    kLeftAfterFailure,  // it may have left because the proxy failed it, and so keeps the grace
    kDropped,           // by the proxy
  };

  // It only keeps `session` and `calls`, which may be constructed after it.
  Client(const Machines& machines, Actions& actions, const Session& session, CallQueue& calls, State state)
      : machines_(machines), actions_(actions), session_(session), calls_(calls), state_(state) {}

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] bool present() const { return state_ < State::kLeft; }

  // As in FrameworkMachine. `awaits_subscribed`: it has returned under its id, and has not had SUBSCRIBED.
  void on_call(mesos::Call& call, CallOrigin origin);
  void on_aborted();
  void on_left(bool awaits_subscribed);
  void drop() { state_ = State::kDropped; }
  // The master has sent SUBSCRIBED, so no offer is outstanding.
  void on_subscribed();
  // Before a planned stop of the proxy, a driver is told that its offers are void. True if it held any.
  bool rescind_before_stop();
  // Declines the offers of an aborted or silent driver, once that is due.
  void take_back_offers();

  // Like `deliver`, but it may change the event.
  void emit(mesos::Event& event);
  void deliver(const mesos::Event& event) override;
  void wake() override { actions_.wake(); }
  [[nodiscard]] Time waiting_since() const override { return calls_.waiting_since(); }

 private:
  [[nodiscard]] Time now() const { return machines_.governor().now(); }
  void take_back_after(Duration delay) { actions_.set_timer(take_back_at_ = now() + delay); }

  const Machines& machines_;
  Actions& actions_;
  const Session& session_;
  CallQueue& calls_;
  State state_;
  Time subscribed_at_;
  Time take_back_at_ = Time::max();
};

}  // namespace mpp
