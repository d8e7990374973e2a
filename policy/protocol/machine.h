#pragma once

#include <memory>
#include <string>
#include <vector>

#include "policy/protocol/absence.h"
#include "policy/protocol/attempts.h"
#include "policy/protocol/client.h"
#include "policy/protocol/life_cycle.h"

namespace mpp {

// One framework's life at the master, for either protocol, whether its client is present or not. Inputs come
// in with the time, and `Actions` go out. The phases are in life_cycle.h, and this class decides when one
// follows another.
//
// A SUBSCRIBE gets a new machine, since the master may refuse it. Once the master has taken it, that machine
// replaces the framework's earlier one. Destroying a machine leaves the failover grace in place.
class FrameworkMachine {
 public:
  // The framework is absent, unless `subscribe` or `resume` follows at once. Only the first may lack an id.
  FrameworkMachine(Machines& machines, Actions& actions, const std::string& framework_id);
  FrameworkMachine(FrameworkMachine&&) = delete;
  ~FrameworkMachine();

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

  // From the master. A probe that did not ask for the rival has status 202.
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
  enum class Registration {
    kUnconfirmed,  // the master has yet to take its SUBSCRIBE
    kKnown,        // the master knows the framework as this machine has it
    kAnnounced,    // and the client has had SUBSCRIBED
  };
  // The parts that exist only while the framework is not absent.
  struct Live {
    Live(Machines& machines, Actions& actions, Client::State state, Attempts::LostStream lost,
         std::string authorization);

    Client client;
    Session session;
    CallQueue calls;
    Attempts attempts;
    std::unique_ptr<mesos::Event> announcement;  // the first SUBSCRIBED, in kStoring
  };

  void fire(Trigger trigger, Duration timeout = Duration::max());
  void set_deadline(Duration timeout) { actions_.set_timer(deadline_ = now() + timeout); }
  void start_from_record(Client::State state, Attempts::LostStream lost);
  void connect();
  void open_stream(const MasterAbilities& master);
  void on_first_event(mesos::Event& event);
  void serve();
  void fail_attempt(const MasterAnswer& answer);
  void report_turned_away(std::string_view detail);
  void retry(Duration extra = {}) { fire(Trigger::kRetry, extra + live_->attempts.next_delay()); }
  void on_subscription_lost(std::string_view reason, bool renew);
  void begin_leaving();
  void end_finished_session();
  void end(const SubscriptionEnd& ending = {});
  void release_session();

  [[nodiscard]] Governor& governor() const { return machines_.governor(); }
  [[nodiscard]] Time now() const { return governor().now(); }
  [[nodiscard]] bool has_client() const { return live_ && live_->client.present(); }
  [[nodiscard]] bool is_ready_to_leave() const;
  [[nodiscard]] std::vector<FrameworkMachine*> others_of_same_id() const;
  [[nodiscard]] bool must_give_way() const;
  [[nodiscard]] bool should_watch_absence() const;

  Machines& machines_;
  Actions& actions_;
  Machines::ById::iterator entry_;
  Phase phase_ = Phase::kAbsent;
  Time deadline_ = Time::max();  // of the phase
  Registration registration_ = Registration::kKnown;
  std::unique_ptr<Live> live_;
  Absence absence_;
};

}  // namespace mpp
