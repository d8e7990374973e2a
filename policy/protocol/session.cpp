#include "policy/protocol/session.h"

#include <algorithm>

#include "policy/ending/own_kills.h"
#include "policy/mesos/repeated.h"
#include "policy/mesos/tasks.h"
#include "policy/protocol/departures.h"
#include "policy/protocol/master_answer.h"
#include "policy/protocol/own_events.h"
#include "policy/protocol/real_calls.h"

namespace mpp {

Session::Session(const SessionContext& shared, SessionHost& host)
    : shared_(shared),
      host_(host),
      framework_(shared.frameworks, shared.findings),
      negotiation_(shared.in_force, framework_, [this](const Terms& old, Time now) { on_terms(old, now); }),
      offers_(shared.in_force.live_cluster(), framework_, host, suppression_, inverse_offers_,
              [this] { review(shared_.sessions.now); }),
      answers_(shared.in_force.live_cluster(), framework_, host, offers_, negotiation_, reconciliation_,
               redactor_) {}

Session::~Session() { finish(); }

void Session::stop_serving(bool rescind) {
  if (std::exchange(serving_since_, Time::max()) != Time::max()) offers_.stop(rescind);
}

void Session::finish() {
  finished_ = true;
  stop_serving(false);
  if (std::exchange(framework_.registered, false)) {
    shared_.sessions.by_id.erase(id());
    shared_.sessions.to_refresh.push_back(id());  // a session with no stream does not follow reloads
  }
  host_.wake();
}

std::optional<std::string> Session::open(const mesos::Call::Subscribe& subscribe, const Peer& peer,
                                         Time now) {
  auto refusal = negotiation_.open(subscribe, peer, now);
  suppression_.follow(nullptr);
  return refusal;
}

void Session::resume(const FrameworkRecord& record, Time now) {
  negotiation_.resume(record, now);
  suppression_.follow(nullptr);
  reconciliation_.request(!protocol().client_resubscribes);
}

mesos::Call Session::subscription(const MasterAbilities& master, bool leaving) {
  mesos::Call call;
  call.set_type(mesos::Call::SUBSCRIBE);
  *call.mutable_subscribe() = negotiation_.subscription(master, leaving, shared_.sessions.now);
  if (const mesos::FrameworkInfo& info = call.subscribe().framework_info(); info.has_id())
    *call.mutable_framework_id() = info.id();
  suppression_.amend(*call.mutable_subscribe()->mutable_suppressed_roles(), *terms(), false,
                     shared_.sessions.now);
  return call;
}

void Session::on_subscribed(const mesos::Event::Subscribed& subscribed, Time now) {
  if (serving() || finished_) return;
  const bool timeout_restored = negotiation_.on_subscribed(subscribed);
  shared_.ledgers.view.learn_master(subscribed.master_info());
  if (!std::exchange(framework_.registered, true)) {
    if (Session* const* rival = find_in(shared_.sessions.by_id, id())) (*rival)->finish();
    shared_.sessions.by_id[id()] = this;
    framework_.store();
    framework_.announce();
  }
  if (timeout_restored) return note_departure(now);
  serving_since_ = now;
  suppression_.confirm(now);
  if (record().filtered() || record().revive_owed()) suppression_.revive_all();
  offers_.start(now);
  negotiation_.refresh(now);
}

void Session::stream_lost(bool catch_up) {
  stop_serving(true);
  negotiation_.stream_lost(catch_up, shared_.sessions.now);
  inverse_offers_.stream_lost();
  reconciliation_.request(catch_up);
}

void Session::leave(Time now) {
  stop_serving(false);
  if (finished()) return;
  if (!negotiation_.on_grace()) return note_departure(now);
  negotiation_.restore_timeout();
  host_.wake();
}

void Session::note_departure(Time now) {
  framework_.record.set_left_at(epoch_seconds(now));
  framework_.store();
  finish();
}

void Session::on_error(const std::string& message, Time now) {
  if (finished()) return;
  // Another scheduler has taken the id over, with a failover time-out of its own.
  if (framework_.registered && message == kFailedOverText) return note_departure(now);
  finish();
  if (message == "Framework has been removed") shared_.departures.note_removed(id());
}

void Session::on_terms(const Terms& old, Time now) {
  const std::vector<std::string> woken = suppression_.follow(&old);
  if (!woken.empty()) offers_.history().note_demand(now);
  offers_.on_revive(woken, now);
  offers_.follow_terms(old, now);
}

bool Session::on_event(mesos::Event& event, Time now) {
  shared_.sessions.advance(now);
  if (event.type() == mesos::Event::OFFERS)
    shared_.ledgers.rooms.hand_out(now);  // those that wait come first
  const bool wanted = translate(event, now);
  share_room_and_review(now);
  return wanted;
}

bool Session::translate(mesos::Event& event, Time now) {
  using mesos::Event;
  switch (event.type()) {
    case Event::SUBSCRIBED:
      if (event.has_subscribed()) on_subscribed(event.subscribed(), now);
      return true;
    case Event::OFFERS: {
      const auto proposed = negotiation_.terms_in_flight();
      return offers_.on_offers(*event.mutable_offers(),
                               proposed && proposed->real_roles() != terms()->real_roles(), now);
    }
    case Event::RESCIND:
      return offers_.on_rescind(event.rescind().offer_id().value(), now);
    case Event::INVERSE_OFFERS:
      return keep_if(*event.mutable_inverse_offers()->mutable_inverse_offers(),
                     [&](mesos::InverseOffer& offer) {
                       redactor_.redact(*offer.mutable_resources());
                       return inverse_offers_.admit(offer, shared_.in_force.cluster_context(), now);
                     });
    case Event::RESCIND_INVERSE_OFFER:
      return inverse_offers_.on_rescind(event.rescind_inverse_offer().inverse_offer_id().value());
    case Event::UPDATE:
      return !event.has_update() || on_status(*event.mutable_update()->mutable_status(), now);
    case Event::UPDATE_OPERATION_STATUS:
      if (event.has_update_operation_status())
        redactor_.redact(*event.mutable_update_operation_status()->mutable_status());
      return true;
    case Event::FAILURE:
      if (const Event::Failure& failure = event.failure(); failure.has_executor_id()) {
        shared_.ledgers.executors.ended(id(), failure.agent_id().value(), failure.executor_id().value(), now);
      }
      return true;
    case Event::ERROR:
      on_error(event.error().message(), now);
      redactor_.redact(*event.mutable_error()->mutable_message());
      return true;
    case Event::UNKNOWN:
    case Event::MESSAGE:
    case Event::HEARTBEAT:
      break;
  }
  return true;
}

bool Session::on_status(mesos::TaskStatus& status, Time now) {
  if (!reconciliation_.on_status(status, now)) return false;
  if (is_refused_launch(status)) answers_.on_launch_refused(status.task_id().value(), now);
  if (shared_.in_force.cluster_context().summary.needs_tasks || is_terminal(status.state()))
    shared_.ledgers.unlisted.on_status(id(), status, now);
  if (!shared_.ledgers.view.known() && !is_terminal(status.state()))
    inverse_offers_.note_task(status.agent_id().value());
  redactor_.redact(status);
  shared_.kills.on_status(id(), status);
  return true;
}

bool Session::next_call(mesos::Call& call, Time now) {
  if (!ready()) return false;
  call.Clear();
  if (!offers_.next_call(call) && !inverse_offers_.next_call(call)) {
    if (negotiation_.next_update(call, !serving())) {
      suppression_.amend(*call.mutable_update_framework()->mutable_suppressed_roles(),
                         *negotiation_.terms_in_flight(), false, now);
    } else if (!serving() || (!suppression_.next_call(call, now) && !reconciliation_.next_call(call, now) &&
                              !shared_.kills.next_call(id(), call))) {
      return false;
    }
  }
  *call.mutable_framework_id() = framework_.info().id();
  return true;
}

Handling Session::on_call(mesos::Call& call, OfferAnswers::Held& held, Time now) {
  if (call.framework_id().value() != id()) return {Answer{400, std::string(kNotFoundText)}};
  shared_.sessions.advance(now);
  call.clear_subscribe();  // the master would read it, though not use it, and can abort on it
  Handling handling = translate(call, held, now);
  if (!handling.answer && call.type() == mesos::Call::ACCEPT) shared_.kills.on_accept(id(), call.accept());
  // The most frequent calls change no offer and no room.
  if (call.type() != mesos::Call::ACKNOWLEDGE && call.type() != mesos::Call::KILL &&
      call.type() != mesos::Call::RECONCILE) {
    share_room_and_review(now);
  }
  return handling;
}

Handling Session::translate(mesos::Call& call, OfferAnswers::Held& held, Time now) {
  using mesos::Call;
  switch (call.type()) {
    case Call::ACCEPT:
      return answers_.on_accept(*call.mutable_accept(), held, now);
    case Call::DECLINE:
      return answers_.on_decline(*call.mutable_decline(), held, now);
    case Call::ACCEPT_INVERSE_OFFERS:
      return inverse_offers_.keep_shown(*call.mutable_accept_inverse_offers()->mutable_inverse_offer_ids());
    case Call::DECLINE_INVERSE_OFFERS:
      return inverse_offers_.keep_shown(*call.mutable_decline_inverse_offers()->mutable_inverse_offer_ids());
    case Call::REVIVE:
    case Call::SUPPRESS: {
      const int suppressed = record().asked().suppressed_roles_size();
      std::vector<std::string> revived;
      Handling handling = suppression_.on_call(call, revived, now);
      if (record().asked().suppressed_roles_size() < suppressed) offers_.history().note_demand(now);
      offers_.on_revive(revived, now);
      return handling;
    }
    case Call::UPDATE_FRAMEWORK:
      // A master that does not know the call drops a driver's, whatever it asks for.
      if (!protocol().sees_answers && framework_.master.known() &&
          !framework_.master.can(MasterAbilities::Feature::kUpdateFramework))
        return {Answer()};
      if (auto answer = negotiation_.on_update_framework(call, now)) return {std::move(answer)};
      suppression_.amend(*call.mutable_update_framework()->mutable_suppressed_roles(),
                         *negotiation_.terms_in_flight(), true, now);
      return {};
    case Call::REQUEST:
      make_real(*call.mutable_request(), *terms());
      return {};
    case Call::RECONCILE:
      reconciliation_.on_call(call.reconcile(), now);
      return {};
    case Call::TEARDOWN:
    case Call::KILL:
    case Call::SHUTDOWN:
    case Call::ACKNOWLEDGE:
    case Call::MESSAGE:
      return {};
    case Call::ACKNOWLEDGE_OPERATION_STATUS:
    case Call::RECONCILE_OPERATIONS:
      return protocol().has_v1_events ? Handling() : Handling{Answer()};
    case Call::SUBSCRIBE:
    case Call::UNKNOWN:
      break;
  }
  return {Answer{400, "This type of call is not supported"}};
}

void Session::on_answer(mesos::Call::Type type, const OfferAnswers::Held& held, int status, std::string& text,
                        Time now) {
  shared_.sessions.advance(now);
  const bool taken = status / 100 == 2;
  if (type == mesos::Call::UPDATE_FRAMEWORK && negotiation_.in_flight()) {
    on_update_answer(taken, text, now);
  } else {
    if (!is_answered_in_body(type, status)) redactor_.redact(text);
    taken ? answers_.keep(held, now) : answers_.undo(held, text, now);
  }
  if (taken && type == mesos::Call::TEARDOWN) {
    torn_down_ = true;
    finish();
    shared_.departures.note_removed(id());
  }
  // The answer to most calls changes nothing.
  if (!taken || held.effects || type == mesos::Call::UPDATE_FRAMEWORK) share_room_and_review(now);
}

void Session::on_unanswered(mesos::Call::Type type, const OfferAnswers::Held& held) {
  answers_.keep(held, shared_.sessions.now);
  // The filters that it was to lift may remain.
  if (type == mesos::Call::REVIVE && !torn_down_) suppression_.note_long_filter();
}

// An error would abort a driver, so its call counts as lost on the way.
void Session::on_dropped(const mesos::Call& call, Time now) {
  if (protocol().sees_answers) return;
  for (const mesos::Offer::Operation& operation : call.accept().operations()) {
    for (const auto* tasks :
         {&operation.launch().task_infos(), &operation.launch_group().task_group().tasks()}) {
      for (const mesos::TaskInfo& task : *tasks) {
        host_.deliver(
            task_failure_event(framework_, task.task_id().value(), task.agent_id().value(), true,
                               mesos::TaskStatus::REASON_MASTER_DISCONNECTED,
                               "Too many calls wait for the master (the proxy's limits.queued_calls)", now));
      }
    }
  }
  for (const mesos::OfferID& offer :
       call.has_accept() ? call.accept().offer_ids() : call.decline().offer_ids()) {
    if (offers_.usable(offer.value())) offers_.on_master_answer({offer.value()}, false, now);
  }
  share_room_and_review(now);
}

// A master sends a driver an error only for an update that it has read and refused. It drops an invalid call.
void Session::tell_of_refused_update(int status, std::string_view text) {
  const bool dropped = text.starts_with("Failed to ") || text.starts_with(kNotFoundText);
  if (!protocol().sees_answers && (status == 400 || status == 403) && !dropped)
    host_.deliver(error_event(text));
}

void Session::on_update_answer(bool taken, std::string& text, Time now) {
  const std::shared_ptr<const Terms> proposed = negotiation_.terms_in_flight();
  const Negotiation::Outcome outcome = negotiation_.on_answer(taken, text, now);
  redactor_.redact(text, proposed.get());
  if (outcome == Negotiation::Outcome::kTimeoutRestored) return note_departure(now);
  if (outcome == Negotiation::Outcome::kTaken) suppression_.confirm(now);
  if (serving()) negotiation_.refresh(now);
  host_.wake();
}

bool Session::refresh(Time now) {
  if (!serving()) return false;
  negotiation_.refresh(now);
  review(now);
  return negotiation_.update_due() || suppression_.due() <= now;
}

void Session::on_alarm(Time now) {
  if (now < alarm_) return;
  alarm_ = Time::max();
  answers_.review(now);
  review(now);
}

void Session::on_cluster_change(const std::unordered_set<std::string>& newly_shared, bool pools_released,
                                Time now) {
  if (!newly_shared.empty()) offers_.review_tenancy(newly_shared, now);
  if (pools_released) offers_.on_pools_released();
  review(now);
}

// Does what has become due, and sees to it that the host and the governor come back for the rest.
void Session::review(Time now) {
  if (!serving()) return;
  if (negotiation_.reconsidering()) negotiation_.refresh(now);
  offers_.review(now);
  const Time revive_due = suppression_.due();
  if (revive_due <= now || offers_.has_call() || inverse_offers_.has_call() || negotiation_.update_due() ||
      reconciliation_.due() || shared_.kills.has_call(id())) {
    host_.wake();
  }
  const Time next = std::min({revive_due > now ? revive_due : Time::max(), offers_.due(), answers_.due()});
  if (next < alarm_) shared_.sessions.alarms.emplace(alarm_ = next, id());
}

void Session::share_room_and_review(Time now) {
  // Room that this framework has given up goes to those that have waited longer, before its own offers.
  shared_.ledgers.rooms.hand_out(now);
  review(now);
}

bool Session::wants_offers() const {
  return std::ranges::any_of(terms()->roles,
                             [&](const auto& role) { return !suppression_.suppressed(role.first); });
}

bool Session::unserved(Time now) const {
  return wants_offers() && offers_.held().empty() && offers_.history().unserved(now);
}

bool Session::starved(Time now) const {
  const auto waits_for_room = [&](const auto& role) { return suppression_.lacks_room(role.first); };
  const auto lacks_first_task = [&](const auto& role) {
    return offers_.gate().lacks_first_task(role.first, unserved(now), now - OfferHistory::kPatience);
  };
  if (!wants_offers() || !offers_.held().empty() || terms()->is_held()) return false;
  if (std::ranges::any_of(terms()->by_real, lacks_first_task)) return true;
  return std::ranges::none_of(terms()->by_real, waits_for_room) &&
         offers_.history().starved(*terms(), suppression_, shared_.in_force.idle_cluster().cluster_context(),
                                   now);
}

}  // namespace mpp
