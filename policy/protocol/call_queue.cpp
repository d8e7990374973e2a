#include "policy/protocol/call_queue.h"

#include <algorithm>
#include <utility>

#include "policy/mesos/bodies.h"
#include "policy/protocol/own_events.h"

namespace mpp {
namespace {

// Enough to hide a round trip. Calls beyond it stay in the framework's terms, so that less is in doubt
// when a connection breaks. A small call counts as one of 1 KiB.
constexpr std::size_t kMostBytesInFlight = 256 << 10;
constexpr std::size_t kLeastRequestBytes = 1 << 10;
// The master handles a call in one piece, and every other framework waits meanwhile.
constexpr int kMostJoinedItems = 2000;

// The offers or tasks that a call names, if it may be joined with others, and else zero. A field that the
// proxy does not know might mean something else in a joined call.
int joinable_items(const mesos::Call& call) {
  const auto is_known = [](const auto& message) { return message.unknown_fields().empty(); };
  if (!is_known(call)) return 0;
  if (call.type() == mesos::Call::DECLINE && is_known(call.decline()) && is_known(call.decline().filters()))
    return call.decline().offer_ids_size();
  return call.type() == mesos::Call::RECONCILE && is_known(call.reconcile()) ? call.reconcile().tasks_size()
                                                                             : 0;
}

}  // namespace

CallQueue::CallQueue(Machines& machines, Actions& actions, SessionHost& host, Session& session,
                     std::string authorization)
    : machines_(machines),
      actions_(actions),
      host_(host),
      session_(session),
      authorization_(std::move(authorization)) {}

CallQueue::~CallQueue() {
  interrupt();
  refuse_waiting();
}

CallOrigin CallQueue::own_origin() const {
  return {.json = session_.record().peer().json(), .authorization = authorization_};
}

Time CallQueue::last_failure() const {
  const auto is_late = [&](const Entry& entry) { return entry.is_late(now()); };
  return std::ranges::any_of(sent_, is_late) || std::ranges::any_of(waiting_, is_late) ? now()
                                                                                       : last_failure_;
}

void CallQueue::interrupt() {
  open_ = false;
  unstored_.reset();
  sent_bytes_ = 0;
  actions_.drop_calls();
  Entries unanswered = std::exchange(sent_, {});
  unanswered.remove_if([this](Entry& entry) {
    session_.on_unanswered(entry.type, entry.held);
    entry.request_bytes = 0;
    if (entry.original.empty()) {
      answer(entry, 503, "The connection to the master was lost; the call may or may not have taken effect");
    } else {
      waiting_bytes_ += entry.bytes();
    }
    return entry.original.empty();
  });
  waiting_.splice(waiting_.begin(), unanswered);
}

void CallQueue::refuse_waiting() {
  waiting_bytes_ = 0;
  for (const Entry& entry : std::exchange(waiting_, {})) {
    if (session_.torn_down()) {
      answer(entry, 400, kNotFoundText);
    } else {
      answer(entry, 503, "The subscription ended before the call was sent");
    }
  }
}

bool CallQueue::can_send() const {
  return open_ && !unstored_ && sent_bytes_ < kMostBytesInFlight && session_.ready() &&
         (sent_.empty() || sent_.back().type != mesos::Call::TEARDOWN);
}

// A driver never hears that a call was lost, so the proxy repeats it in its place. A SUBSCRIBE that takes
// over an open stream clears no filters, so REVIVE goes again, and with it the calls that may undo it.
bool CallQueue::is_repeatable(mesos::Call::Type type) const {
  using mesos::Call;
  return !session_.protocol().sees_answers &&
         (type == Call::ACKNOWLEDGE || type == Call::KILL || type == Call::RECONCILE ||
          type == Call::REVIVE || type == Call::SUPPRESS || type == Call::TEARDOWN ||
          type == Call::UPDATE_FRAMEWORK);
}

bool CallQueue::has_room_for(mesos::Call::Type type) const {
  const MachineOptions& most = machines_.options();
  if (waiting_.size() < most.queued_calls && waiting_bytes_ < most.queued_bytes) return true;
  // A lost TEARDOWN would leak tasks, so one always fits.
  return type == mesos::Call::TEARDOWN && (waiting_.empty() || waiting_.back().type != type);
}

bool CallQueue::continues_batch(const mesos::Call& call, const Entry& entry, int items) const {
  if (items == 0 || waiting_.empty() || !has_room_for(entry.type)) return false;
  const Entry& last = waiting_.back();
  return last.batch == batch_.number && last.batch != 0 && last.type == entry.type &&
         last.answered == entry.answered && last.origin.json == entry.origin.json &&
         last.origin.authorization == entry.origin.authorization &&
         batch_.items + items <= kMostJoinedItems &&
         batch_.filter == call.decline().filters().refuse_seconds();
}

bool CallQueue::admit(const mesos::Call& call, Entry& entry) {
  if (!has_room_for(entry.type)) {
    actions_.notice(Notice::kQueueFull, {});
    session_.on_dropped(call, now());
    entry.answered = false;
    answer(entry, 503, "Too many of this framework's calls are waiting for the master");
    return false;
  }
  if (session_.protocol().rate_limited_by_master)
    entry.turn = machines_.rate_limits().take_turn(session_.record().asked().framework_info(), now());
  if (!entry.turn.exceeded) return true;
  const std::string text =
      "Message mesos.scheduler.Call dropped: capacity(" + std::to_string(*entry.turn.exceeded) + ") exceeded";
  host_.deliver(error_event(text));
  answer(entry, 503, text);
  return false;
}

bool CallQueue::take_turn(const Entry& entry) {
  if (machines_.stopping()) return true;
  const Time due = session_.call_rate().take(entry.arrived, entry.turn, now());
  if (due > now())
    actions_.set_timer(std::min(due, now() + std::chrono::seconds(1)));  // a reload may raise the rate
  return due <= now();
}

void CallQueue::add(mesos::Call& call, CallOrigin origin) {
  keep_only_typed_bodies(call);
  Entries request;
  Entry& entry =
      request.emplace_back(Entry{.type = call.type(), .origin = std::move(origin), .arrived = now()});
  // A master answers any valid DECLINE with 202, if it takes the credentials. Under a limit on the rate,
  // waiting for the master's answer is what slows the framework down.
  entry.answered = entry.type == mesos::Call::DECLINE && session_.protocol().sees_answers &&
                   entry.origin.authorization == authorization_ && !session_.call_rate().limited();
  const int items = joinable_items(call);
  const bool joins = continues_batch(call, entry, items);
  if (!joins) {
    batch_.closed = true;
    pump();
  }

  if (!admit(call, entry)) return;
  const bool waits = !waiting_.empty() || !can_send() || (items > 0 && in_flight()) || !take_turn(entry);
  if (entry.answered) actions_.answer(entry.origin, entry.type, 202, {});
  if (waits || is_repeatable(entry.type)) entry.original = call.SerializeAsString();
  if (!waits) return translate(call, std::move(request));

  if (items > 0) {
    if (!joins) batch_ = {.number = batch_.number + 1, .filter = call.decline().filters().refuse_seconds()};
    batch_.items += items;
    entry.batch = batch_.number;
  }
  waiting_bytes_ += entry.bytes();
  waiting_.splice(waiting_.end(), request);
}

void CallQueue::send_teardown() {
  mesos::Call call;
  call.set_type(mesos::Call::TEARDOWN);
  call.mutable_framework_id()->set_value(session_.id());
  send_own(call);
}

void CallQueue::send_own(const mesos::Call& call) {
  Entries request;
  request.push_back({.type = call.type(), .origin = own_origin(), .own = true});
  transmit(call, std::move(request), false);
}

void CallQueue::pump() {
  while (can_send()) {
    if (mesos::Call own; session_.next_call(own, now())) {
      send_own(own);
    } else if (waiting_.empty() ||
               (waiting_.front().batch == batch_.number && !batch_.closed && in_flight()) ||
               !take_turn(waiting_.front())) {
      return;
    } else {
      send_oldest();
    }
  }
}

// Sends the oldest call, joined with the rest of its batch. Parsing concatenated protobufs appends their
// repeated fields, which merges the calls.
void CallQueue::send_oldest() {
  Entries request;
  std::string bytes;
  do {
    request.splice(request.end(), waiting_, waiting_.begin());
    Entry& entry = request.back();
    waiting_bytes_ -= entry.bytes();
    bytes += entry.original;
    if (!is_repeatable(entry.type)) entry.original = std::string();
  } while (request.back().batch != 0 && !waiting_.empty() && waiting_.front().batch == request.back().batch &&
           take_turn(waiting_.front()));
  if (mesos::Call call; call.ParseFromString(bytes)) return translate(call, std::move(request));
  for (const Entry& entry : request) answer(entry, 400, "The call is nested too deeply");
}

void CallQueue::translate(mesos::Call& call, Entries request) {
  const Handling handling = session_.on_call(call, request.front().held, now());
  if (!handling.answer) return transmit(call, std::move(request), handling.durable);
  for (const Entry& entry : request) answer(entry, handling.answer->status, handling.answer->text);
}

void CallQueue::transmit(const mesos::Call& call, Entries request, bool durable) {
  Entry& first = request.front();
  sent_.splice(sent_.end(), request);
  if (durable && !actions_.flush()) {
    unstored_ = std::make_unique<mesos::Call>(call);
    first.request_bytes = std::max(kLeastRequestBytes, call.ByteSizeLong());
  } else {
    first.request_bytes = std::max(kLeastRequestBytes, actions_.send(call, first.origin));
  }
  sent_bytes_ += first.request_bytes;
}

// The call goes out even if the write failed: every KILL and acknowledgement waits behind it.
void CallQueue::on_stored() {
  if (const auto call = std::move(unstored_)) actions_.send(*call, sent_.back().origin);
}

std::optional<CallQueue::Failure> CallQueue::on_answer(MasterAnswer answered) {
  if (sent_.empty()) return std::nullopt;
  if (answered.status == 0) return Failure{answered.text, false};
  const SubscriptionState state = subscription_state_in(answered);
  if (state == SubscriptionState::kNoLeader) return Failure{"the master no longer leads"};

  // A lost stream or a refused credential says nothing about the call itself. Where the framework does not
  // see the answer, treating it as a refusal would abort a driver or undo a reload.
  const Entry& first = sent_.front();
  const bool taken = answered.status / 100 == 2;
  const bool unseen = first.own || first.answered || !first.original.empty();
  const bool forgotten = state == SubscriptionState::kDisconnected || state == SubscriptionState::kUnknown;
  const auto dropped = [] { return Failure{"the master has dropped the stream"}; };
  if (unseen && state == SubscriptionState::kRefused)
    return Failure{"the master refuses the framework's credentials"};
  if (unseen && forgotten) return dropped();
  // The framework takes those offers for declined, and a new subscription frees them.
  if (first.answered && !taken) return Failure{"the master refused a DECLINE", false};

  Entries request;
  const auto starts_request = [](const Entry& entry) { return entry.request_bytes > 0; };
  request.splice(request.end(), sent_, sent_.begin(),
                 std::find_if(std::next(sent_.begin()), sent_.end(), starts_request));
  sent_bytes_ -= first.request_bytes;
  batch_.closed = true;
  if (taken && !first.origin.authorization.empty() && !first.own) authorization_ = first.origin.authorization;
  session_.on_answer(first.type, first.held, answered.status, answered.text, now());
  for (const Entry& entry : request) answer(entry, answered.status, answered.text);
  return forgotten ? std::optional(dropped()) : std::nullopt;
}

void CallQueue::answer(const Entry& entry, int status, std::string_view text) {
  if (entry.own || entry.answered) return;
  if (status >= 500 || entry.is_late(now())) last_failure_ = now();
  if (entry.type == mesos::Call::UPDATE_FRAMEWORK) session_.tell_of_refused_update(status, text);
  actions_.answer(entry.origin, entry.type, status, text);
}

}  // namespace mpp
