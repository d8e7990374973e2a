#pragma once

#include <functional>
#include <memory>
#include <string>

#include "policy/protocol/call_queue.h"
#include "policy/protocol/life_cycle.h"

namespace mpp {

// One framework's life at the master, for either protocol, whether its client is present or not. Inputs come
// in with the time, and `Actions` go out. The phases are in life_cycle.h.
//
// A SUBSCRIBE gets a new machine, since the master may refuse it. Once the master has taken it, that machine
// replaces the framework's earlier one. Destroying a machine leaves the failover grace in place.
class FrameworkMachine final : private SessionHost {
 public:
  // The framework is absent, unless `subscribe` or `resume` follows at once. Only the first may lack an id.
  FrameworkMachine(Machines& machines, Actions& actions, const std::string& framework_id);
  FrameworkMachine(FrameworkMachine&&) = delete;
  ~FrameworkMachine() override;

  // From the client. It gets SUBSCRIBED once, or ERROR, which for the policy's refusal comes at once.
  void subscribe(const mesos::Call::Subscribe& subscribe, const Peer& peer, std::string authorization,
                 Time time);
  // Takes up the governor's record for a driver that has been dialled again. A reconciliation follows.
  void resume(Time time);
  // Any call but SUBSCRIBE that has passed `call_error`, and has this id. It is left in no particular state.
  void on_call(mesos::Call& call, CallOrigin origin, Time time);
  // A driver has aborted: it loses its offers and gets no more, and its tasks run on.
  void on_driver_aborted(Time time);
  // The client has gone: its queued calls are sent, and then its own failover time-out applies.
  void on_client_left(Time time);
  // The proxy gives the client up: the failover grace stays.
  void drop_client();

  // From the master. A probe that did not ask for the holder has status 202.
  void on_probed(const MasterAbilities& master, const MasterAnswer& answer, Time time);
  // A large OFFERS event may come in parts.
  void on_event(mesos::Event& event, Time time);
  void on_late_event(mesos::Event& event, Time time);
  void on_stream_end(const MasterAnswer& answer, Time time);
  void on_answer(MasterAnswer answer, Time time);
  // The answer to the operator's TEARDOWN. `error` is empty if it worked.
  void on_torn_down(const std::string& error, Time time);
  // A leader has been found. `moved`: it is not the one that `choose_master` chose.
  void on_leader(bool moved, Time time);

  // From the proxy.
  void on_stored(Time time);
  void on_secrets_change(Time time);
  // Does all that is due. It does no harm at any other time.
  void step(Time time);

  // For Machines. `review_absence` is true if it wants the master's list of frameworks.
  [[nodiscard]] bool review_absence(Duration outage);
  void on_listed(const ListedFramework* listed);
  [[nodiscard]] bool on_stop();
  [[nodiscard]] bool busy() const { return live_ && (!live_->calls.empty() || !has_client()); }

  [[nodiscard]] Phase phase() const { return phase_; }
  // The one that it asked for, until the master has given one.
  [[nodiscard]] const std::string& id() const { return entry_->first; }
  // Null while it is absent or gone.
  [[nodiscard]] Session* session() const { return live_ ? &live_->session : nullptr; }

 private:
  static constexpr Duration kFirstRetry = std::chrono::milliseconds(100);
  // For what is already on its way from the master: the last answers, or the end of the stream.
  static constexpr Duration kLingerTime = std::chrono::seconds(3);

  enum class Client {
    kPresent,
    kRedialled,         // a driver that was dialled again and has yet to send a call; it may no longer listen
    kAborted,           // a driver that takes no offers
    kLeft,              // of its own accord
    kLeftAfterFailure,  // it may have left because the proxy failed it, and so keeps the grace
    kDropped,           // by the proxy
  };
  enum class Registration {
    kUnconfirmed,  // the master has yet to take its SUBSCRIBE
    kKnown,        // the master knows the framework as this machine has it
    kAnnounced,    // and the client has had SUBSCRIBED
  };
  // The master may hold a stream for the framework that the proxy opened but whose Mesos-Stream-Id it does
  // not know: one of the proxy's former process, or of a SUBSCRIBE that got no answer.
  enum class LostStream { kNone, kOfFormerProcess, kOfLastAttempt };
  // The parts that exist only while the framework is not absent.
  struct Live {
    Live(Machines& machines, Actions& actions, SessionHost& host, std::string authorization)
        : session(machines.governor().session_context(), host),
          calls(machines, actions, host, session, std::move(authorization)) {}

    Session session;
    CallQueue calls;
  };

  void deliver(const mesos::Event& event) override;
  void wake() override { actions_.wake(); }

  void fire(Trigger trigger, Duration timeout = Duration::max());
  void set_deadline(Duration timeout);
  void start(Client client, std::string authorization);
  void start_from_record(Client client);
  void connect();
  void open_stream(const MasterAbilities& master);
  void on_first_event(mesos::Event& event);
  void serve();
  void emit(mesos::Event& event);
  void take_back_offers();
  void begin_leaving();
  void fail_attempt(const MasterAnswer& answer);
  void retry(Duration extra = {});
  void on_subscription_lost(std::string_view reason, bool renew);
  void conclude();
  void end(const SubscriptionEnd& ending = {});
  void retire();

  [[nodiscard]] Governor& governor() const { return machines_.governor(); }
  [[nodiscard]] Time now() const { return governor().now(); }
  [[nodiscard]] bool has_client() const { return client_ < Client::kLeft; }
  [[nodiscard]] bool is_ready_to_leave() const;
  [[nodiscard]] bool can_tear_down_later() const;
  [[nodiscard]] bool must_give_way() const;
  [[nodiscard]] bool should_watch_absence() const;
  [[nodiscard]] bool any_with_same_id(const std::function<bool(FrameworkMachine&)>& test) const;

  Machines& machines_;
  Actions& actions_;
  Machines::ById::iterator entry_;
  Phase phase_ = Phase::kAbsent;
  Client client_ = Client::kDropped;
  Registration registration_ = Registration::kKnown;
  LostStream lost_stream_ = LostStream::kNone;
  std::unique_ptr<Live> live_;
  std::unique_ptr<mesos::Event> announcement_;  // the first SUBSCRIBED, in kStoring
  Absence absence_;
  Time since_;                   // when it was started, or last subscribed
  Time deadline_ = Time::max();  // of the phase
  int failures_ = 0;             // in a row
};

}  // namespace mpp
