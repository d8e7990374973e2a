#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_set>

#include "policy/mesos/validation.h"
#include "policy/protocol/call_rate.h"
#include "policy/protocol/offer_answers.h"

namespace mpp {

class Departures;
class OwnKills;
class Session;

// The sessions that are subscribed at the master, and when each wants to be woken.
struct SessionTable {
  std::map<std::string, Session*, std::less<>> by_id;
  std::multimap<Time, std::string> alarms;  // framework ids
  std::deque<std::string> to_refresh;       // frameworks that have yet to catch up with a change
  Time now;                                 // the latest time that any caller has given

  void advance(Time time) { now = std::max(now, time); }
};

// What a Session shares with all others. Each part must outlive it.
struct SessionContext {
  PolicyInForce& in_force;
  Ledgers& ledgers;
  FrameworkRegistry& frameworks;
  Departures& departures;
  OwnKills& kills;
  Findings& findings;
  SessionTable& sessions;
};

// Translates one subscription between the framework's terms and the master's, for both protocols, by
// connecting the parts that do the work. Its FrameworkMachine decides when to subscribe, send and leave.
//
// While `ready()`, the host sends what `next_call` gives, and then the framework's oldest call through
// `on_call`. Each call that went to the master gets one `on_answer` or `on_unanswered`, in order.
class Session {
 public:
  Session(const SessionContext& shared, SessionHost& host);
  ~Session();
  Session(Session&&) = delete;

  // Makes the terms for a SUBSCRIBE. Returns the text for an ERROR event if it is refused.
  // Nothing is stored and no other session is touched until the master has sent SUBSCRIBED.
  [[nodiscard]] std::optional<std::string> open(const mesos::Call::Subscribe& subscribe, const Peer& peer,
                                                Time now);
  // Takes up one of `Governor::records()` without the framework's help. If today's policy rejects
  // the framework, it keeps its tasks and gets no offers.
  void resume(const FrameworkRecord& record, Time now);

  // The SUBSCRIBE for such a master as things stand, with the id once there is one. With `leaving`, it
  // has the framework's own failover time-out, and the session finishes with its SUBSCRIBED.
  [[nodiscard]] mesos::Call subscription(const MasterAbilities& master, bool leaving = false);
  // Takes the SUBSCRIBED or ERROR that answers it, ahead of `on_event`. If true, the host keeps that event
  // back and subscribes again, and leaves a subscribed stream open meanwhile: the SUBSCRIBE was a RoleDetour,
  // or the master has refused the roles of a former policy.
  [[nodiscard]] bool subscribe_again(const mesos::Event& answer, Time now) {
    return negotiation_.subscribe_again(answer.type() == mesos::Event::SUBSCRIBED, now);
  }
  // The master's stream has ended, or a call's outcome is unknown. Rescinds every offer. With `catch_up`, the
  // next SUBSCRIBED is followed by a reconciliation of all tasks, and by name of those that a driver
  // launched.
  void stream_lost(bool catch_up);

  // Rewrites an event in place. False if the framework is not to get it. An OFFERS event may be
  // passed in several parts. `master_info` and the master's address in texts are left to the host.
  [[nodiscard]] bool on_event(mesos::Event& event, Time now);
  // For a status in the answer to RECONCILE_OPERATIONS. It calls nobody back.
  void redact(mesos::OperationStatus& status) { redactor_.redact(status); }

  // It has not finished, and no UPDATE_FRAMEWORK is in flight.
  [[nodiscard]] bool ready() const { return !finished_ && !negotiation_.in_flight(); }
  // Fills `call` with a call of the proxy's own, if there is one.
  [[nodiscard]] bool next_call(mesos::Call& call, Time now);
  // Rewrites any call but SUBSCRIBE in place. It must have passed `call_error`. The host keeps `held`.
  [[nodiscard]] Handling on_call(mesos::Call& call, OfferAnswers::Held& held, Time now);
  // The master's answer to the oldest call in flight. `text` is rewritten for the framework.
  void on_answer(mesos::Call::Type type, const OfferAnswers::Held& held, int status, std::string& text,
                 Time now);
  // The master may or may not have taken that call.
  void on_unanswered(mesos::Call::Type type, const OfferAnswers::Held& held);
  // A driver sees no answer, so these two tell it in events: of a call that found the queue full, and of the
  // answer to its UPDATE_FRAMEWORK.
  void on_dropped(const mesos::Call& call, Time now);
  void tell_of_refused_update(int status, std::string_view text);

  // It is the framework that left. Its earlier calls should have gone through `on_call` by now.
  // From here `next_call` puts its own failover time-out back, and then `finished()` holds.
  void leave(Time now);
  // Nothing more will be sent, and the id is free for another session. This follows `leave`, a TEARDOWN that
  // the master took, an ERROR event, or another session's subscription with the same id.
  void finish();
  [[nodiscard]] bool finished() const { return finished_; }
  [[nodiscard]] bool torn_down() const { return torn_down_; }
  // Since when it has heard all of the master's events. Time::max() with no stream, or if the framework has
  // left.
  [[nodiscard]] Time serving_since() const { return serving_since_; }

  // For the governor. `refresh` catches up with the policy and the view, and is true if a call follows.
  bool refresh(Time now);
  void on_alarm(Time now);
  void on_cluster_change(const std::unordered_set<std::string>& newly_shared, bool pools_released, Time now);

  // Empty until the master has given one.
  [[nodiscard]] const std::string& id() const { return framework_.id(); }
  // What the framework asked for, who it is and its real roles.
  [[nodiscard]] const FrameworkRecord& record() const { return framework_.record; }
  [[nodiscard]] const std::shared_ptr<const Terms>& terms() const { return framework_.terms; }
  [[nodiscard]] const Protocol& protocol() const { return framework_.protocol(); }
  [[nodiscard]] const Negotiation& negotiation() const { return negotiation_; }
  [[nodiscard]] const Suppression& suppression() const { return suppression_; }
  [[nodiscard]] const OfferFlow& offers() const { return offers_; }
  [[nodiscard]] CallRate& call_rate() { return call_rate_; }
  [[nodiscard]] const CallRate& call_rate() const { return call_rate_; }
  // Some role is not suppressed by the framework.
  [[nodiscard]] bool wants_offers() const;
  // It wants offers, and has had none for a minute, whatever the cause.
  [[nodiscard]] bool unserved(Time now) const;
  // It wants offers, and the policy has allowed it none for a minute.
  [[nodiscard]] bool starved(Time now) const;

 private:
  [[nodiscard]] bool serving() const { return serving_since_ != Time::max(); }
  void stop_serving(bool rescind);
  void on_subscribed(const mesos::Event::Subscribed& subscribed, Time now);
  [[nodiscard]] bool on_status(mesos::TaskStatus& status, Time now);
  void on_error(const std::string& message, Time now);
  void on_terms(const Terms& old, Time now);
  [[nodiscard]] bool translate(mesos::Event& event, Time now);
  [[nodiscard]] Handling translate(mesos::Call& call, OfferAnswers::Held& held, Time now);
  void on_update_answer(bool taken, std::string& text, Time now);
  void note_departure(Time now);
  void review(Time now);
  void share_room_and_review(Time now);

  SessionContext shared_;
  SessionHost& host_;
  GovernedFramework framework_;
  Negotiation negotiation_;
  Suppression suppression_{framework_};
  InverseOffers inverse_offers_{framework_};
  OfferFlow offers_;
  Reconciliation reconciliation_{framework_};
  EventRedactor redactor_{framework_};
  OfferAnswers answers_;
  CallRate call_rate_{framework_};
  Time alarm_ = Time::max();
  Time serving_since_ = Time::max();
  bool finished_ = false;
  bool torn_down_ = false;
};

}  // namespace mpp
