#include "proxy/scheduler/front_end.h"

#include <absl/cleanup/cleanup.h>
#include <openssl/crypto.h>

#include <algorithm>

#include "policy/mesos/validation.h"
#include "policy/protocol/governor.h"
#include "proxy/http/request_body.h"
#include "proxy/master/scheduler_api.h"

namespace mpp {
namespace {

constexpr std::size_t kLargeCallBytes = 1 << 20;

http::Response bad_request(std::string text) { return http::text_response(400, std::move(text)); }

http::Response no_leader() { return http::text_response(503, std::string(kNoLeaderText)); }

std::string principal_mismatch(const std::string& authenticated, const std::string& claimed) {
  return std::string(kWrongPrincipalText) + " '" + authenticated + "' does not match principal '" + claimed +
         "' set in `FrameworkInfo`";
}

// Every other call names its stream.
bool may_be_subscription(const http::Request& request) {
  return request.method == "POST" && !request.headers.has(kStreamIdHeader);
}

bool is_stream_of(const Subscriber& subscriber, std::string_view stream_id) {
  const std::string& own = subscriber.stream_id();
  return stream_id.size() == own.size() && CRYPTO_memcmp(stream_id.data(), own.data(), own.size()) == 0;
}

}  // namespace

// A request, with the headers that every call needs.
struct SchedulerFrontEnd::Incoming {
  http::Request& request;
  const Caller& caller;
  std::optional<std::string_view> stream_id = request.headers.find(kStreamIdHeader);
  // Set once it has passed `check_head`.
  std::optional<wire::Encoding> encoding = wire::encoding_of(request.headers.get("Content-Type"));

  [[nodiscard]] bool is_json() const { return encoding == wire::Encoding::kJson; }
  // To pass on to the master.
  [[nodiscard]] std::string authorization() const {
    return std::string(caller.verified ? "" : request.headers.get("Authorization"));
  }
};

struct SchedulerFrontEnd::LargeCall {
  http::Request request;
  Caller caller;
  http::ExchangePtr exchange;
  std::shared_ptr<mesos::Call> whole = {};
  std::vector<mesos::Call*> parts = {};  // in its arena
  std::optional<wire::DecodeError> unreadable = {};
};

void SchedulerFrontEnd::receive(http::Request& request, const Caller& caller,
                                const std::function<Arrival()>& arrival, http::ExchangePtr exchange) {
  const Incoming in{request, caller};
  ErrorResponse refusal = check_head(in);
  if (!refusal && (request.body.size() > kLargeCallBytes || large_calls_.bytes() > 0)) {
    const std::string_view stream = in.stream_id.value_or("");
    const bool waits = request.body.size() > kLargeCallBytes || large_calls_.load(stream).count > 0;
    if (waits && is_subscribed(stream)) {
      refusal = parse_later(in, exchange);
      if (!refusal) return;
    }
  }
  if (!refusal && request.body.size() > kLargestSubscription) refusal = refuse_stranger(in);
  mesos::Call* const call = &*call_;
  const absl::Cleanup empty_it = [this] { call_.trim(true); };
  if (!refusal) {
    const auto unreadable = wire::decode_untrusted(request.body, *in.encoding, *call, nesting());
    refusal = check_call(in, unreadable, *call);
  }
  if (!refusal) {
    refusal = call->type() == mesos::Call::SUBSCRIBE ? subscribe(in, *call, arrival(), exchange)
                                                     : forward(in, *call, exchange);
  }
  if (!refusal) return;
  const bool subscription =
      call->type() == mesos::Call::SUBSCRIBE || (!call->has_type() && may_be_subscription(request));
  if (subscription && refusal->status != 503) {
    Peer peer = arrival().peer;
    if (caller.principal) peer.set_principal(*caller.principal);
    if (caller.opaque) peer.set_opaque_credentials(true);
    links_.governor.report_turned_away(call->subscribe(), peer, Reason::kInvalid, refusal->body);
  }
  refuse(request, call->type(), *refusal, *exchange);
}

void SchedulerFrontEnd::note_unauthenticated(const http::Request& request, const Caller& caller,
                                             const Peer& peer) {
  constexpr std::size_t kLargestRead = 64 << 10;  // anybody can send this
  if (!may_be_subscription(request)) return;
  mesos::Call call;
  const auto encoding = wire::encoding_of(request.headers.get("Content-Type"));
  if (encoding && request.body.size() <= kLargestRead &&
      wire::decode_untrusted(request.body, *encoding, call))
    call.Clear();
  // A principal that is not in the file may be a secret that was typed in the wrong place.
  mesos::FrameworkInfo& info = *call.mutable_subscribe()->mutable_framework_info();
  if (caller.principal && links_.secrets.secret_of(*caller.principal) != nullptr)
    info.set_principal(*caller.principal);
  links_.governor.report_turned_away(call.subscribe(), peer, Reason::kAuthentication,
                                     caller.principal
                                         ? "authentication failed: unknown principal or wrong secret"
                                         : "authentication failed: it sent no principal and secret");
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::parse_later(const Incoming& in,
                                                                http::ExchangePtr& exchange) {
  constexpr std::size_t kTeardownBytes = 1 << 10;
  const config::Limits& limits = links_.config.limits;
  const std::string stream(in.stream_id.value_or(""));
  const std::size_t bytes = in.request.body.size();
  const net::Lanes::Load own = large_calls_.load(stream);
  // A lost TEARDOWN would leak tasks, so the limit on bytes spares small calls.
  if (own.count > limits.queued_calls || (bytes >= kTeardownBytes && own.bytes > limits.body_bytes) ||
      (bytes > kLargeCallBytes &&
       large_calls_.bytes() / http::BodyBudget::kLargestBodies > limits.body_bytes)) {
    links_.metrics.count_limit("queued_calls");
    return http::text_response(503, "Too many calls are waiting for a large one to be read");
  }
  auto large = std::make_unique<LargeCall>(LargeCall{std::move(in.request), in.caller, std::move(exchange)});
  auto parse = [&into = *large, &worker = large_calls_.worker(), encoding = *in.encoding,
                deepest = nesting()] {
    into.whole = new_large_message<mesos::Call>(worker);
    mesos::Call& call = *into.whole;
    const std::string body = std::move(into.request.body);  // to free it on this thread
    into.unreadable = wire::decode_untrusted(body, encoding, call, deepest);
    if (!into.unreadable)
      split_reconcile(call, [&] { return into.parts.emplace_back(call.New(call.GetArena())); });
    if (into.parts.empty()) into.parts.push_back(&call);
  };
  large_calls_.add(stream, bytes, parse, forward_parts(std::move(large)));
  return std::nullopt;
}

Job SchedulerFrontEnd::forward_parts(std::unique_ptr<LargeCall> large) {
  const Incoming in{large->request, large->caller};
  for (mesos::Call* part : large->parts) {
    http::ExchangePtr exchange = large->exchange;
    ErrorResponse refusal = check_call(in, large->unreadable, *part);
    if (!refusal) {
      // A SUBSCRIBE is refused there, since it has a stream id.
      refusal = part->type() == mesos::Call::SUBSCRIBE
                    ? subscribe(in, *part, {}, exchange)
                    : forward(in, *part, exchange, part == large->parts.back());
    }
    if (refusal) co_return refuse(large->request, part->type(), *refusal, *exchange);
    co_yield Job::kPause;
  }
}

void SchedulerFrontEnd::refuse(const http::Request& request, mesos::Call::Type type,
                               const http::Response& refusal, http::Exchange& exchange) {
  if (request.method == "POST") links_.metrics.count_call(type, refusal.status);
  exchange.respond(refusal);
}

int SchedulerFrontEnd::nesting() const {
  return static_cast<int>(std::min<std::size_t>(links_.config.limits.nesting, wire::kDeepest));
}

bool SchedulerFrontEnd::is_subscribed(std::string_view stream_id) const {
  return std::ranges::any_of(by_framework_,
                             [&](const auto& entry) { return is_stream_of(*entry.second, stream_id); });
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::check_head(const Incoming& in) const {
  const http::Request& request = in.request;
  // The loss of a leader may be a false alarm, so a framework whose stream still works goes on.
  if (!links_.master.up() && !in.stream_id) return no_leader();
  if (request.method != "POST") {
    http::Response response = http::text_response(
        405, "405 Method Not Allowed. Expecting one of { 'POST' }, but received '" + request.method + "'.");
    response.headers.add("Allow", "POST");
    return response;
  }
  if (in.encoding) return std::nullopt;
  if (!request.headers.has("Content-Type")) return bad_request("Expecting 'Content-Type' to be present");
  return http::text_response(415, "Expecting 'Content-Type' of application/json or application/x-protobuf");
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::check_call(
    const Incoming& in, const std::optional<wire::DecodeError>& unreadable, const mesos::Call& call) {
  const Caller& caller = in.caller;
  if (unreadable) {
    if (unreadable->cause == wire::DecodeError::Cause::kTooManyValues) {
      links_.metrics.count_limit("body_bytes");
      return http::text_response(413, "The call is too large: " + unreadable->text);
    }
    if (unreadable->cause == wire::DecodeError::Cause::kTooDeep) links_.metrics.count_limit("nesting");
    return bad_request("Failed to parse body into Call protobuf: " + unreadable->text);
  }

  auto error = call_error(call);
  if (!error && call.has_accept() && in.is_json()) error = launched_id_error(call.accept());
  const mesos::FrameworkInfo& info = call.subscribe().framework_info();
  if (!error && call.type() == mesos::Call::SUBSCRIBE && caller.verified && info.has_principal() &&
      info.principal() != *caller.principal) {
    error = principal_mismatch(*caller.principal, info.principal());
  }
  if (error) return bad_request("Failed to validate scheduler::Call: " + *error);

  if ((call.type() == mesos::Call::SUBSCRIBE || call.type() == mesos::Call::RECONCILE_OPERATIONS) &&
      !wire::accepted_encoding(in.request.headers.find("Accept"))) {
    return http::text_response(406,
                               "Expecting 'Accept' to allow 'application/x-protobuf' or 'application/json'");
  }
  return std::nullopt;
}

// Parsing a large body takes much memory, so only a framework that is subscribed may send one.
SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::refuse_stranger(const Incoming& in) {
  if (!in.stream_id) {
    links_.metrics.count_limit("body_bytes");
    return http::text_response(413, "The call is too large: without a 'Mesos-Stream-Id' header it may have " +
                                        std::to_string(kLargestSubscription) + " bytes");
  }
  return http::text_response(403, std::string(kNotSubscribedText));
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::subscribe(const Incoming& in, mesos::Call& call,
                                                              Arrival arrival, http::ExchangePtr& exchange) {
  if (in.stream_id) return bad_request("Subscribe calls should not include the 'Mesos-Stream-Id' header");
  const Caller& caller = in.caller;
  if (caller.principal) arrival.peer.set_principal(*caller.principal);
  if (caller.opaque) arrival.peer.set_opaque_credentials(true);
  arrival.peer.set_json(in.is_json());
  arrival.events = *wire::accepted_encoding(in.request.headers.find("Accept"));
  // A master that does not authenticate would leave it out, and then let anybody take the id.
  if (caller.verified) call.mutable_subscribe()->mutable_framework_info()->set_principal(*caller.principal);
  auto subscriber = std::make_unique<Subscriber>(*this, call.subscribe().framework_info().id().value(),
                                                 std::move(arrival), std::move(exchange));
  Link& link = subscriber->link();
  subscribers_.emplace(subscriber.get(), std::move(subscriber));
  link.subscribe(call.subscribe(), in.authorization());
  return std::nullopt;
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::forward(const Incoming& in, mesos::Call& call,
                                                            http::ExchangePtr& exchange, bool last_part) {
  const Caller& caller = in.caller;
  const std::string& id = call.framework_id().value();
  const auto found = by_framework_.find(id);
  const FrameworkRecord* record = nullptr;
  if (found != by_framework_.end()) {
    record = &found->second->link().record();
  } else if (!links_.master.up()) {
    return no_leader();
  } else if (record = links_.governor.frameworks().record(id); !record) {
    return bad_request(std::string(kNotFoundText));
  }
  const std::string& principal = record->asked().framework_info().principal();
  if (caller.verified && *caller.principal != principal) {
    return bad_request(principal_mismatch(*caller.principal, principal));
  }
  if (found == by_framework_.end()) {
    const bool driver = record->peer().has_driver_pid() && links_.governor.sessions().contains(id);
    return http::text_response(403, std::string(driver ? kNotHttpText : kNotSubscribedText));
  }

  if (!in.stream_id)
    return bad_request("All non-subscribe calls should include the 'Mesos-Stream-Id' header");
  if (!is_stream_of(*found->second, *in.stream_id)) {
    return bad_request("The stream ID '" + std::string(*in.stream_id) + "' included in this request " +
                       std::string(kWrongStreamText) + ' ' + id);
  }

  const mesos::Call::Type type = call.type();
  const wire::Encoding answer = type == mesos::Call::RECONCILE_OPERATIONS
                                    ? *wire::accepted_encoding(in.request.headers.find("Accept"))
                                    : wire::Encoding::kProtobuf;
  auto reply = [exchange = std::move(exchange), type, answer, last_part](int status, std::string_view text) {
    if (!last_part && status == 202) return;
    if (is_answered_in_body(type, status)) {
      return exchange->respond({status, {{"Content-Type", wire::content_type(answer)}}, std::string(text)});
    }
    if (status == 401) return exchange->respond(unauthorized({}, std::string(text)));
    exchange->respond(text.empty() ? http::Response{status} : http::text_response(status, std::string(text)));
  };
  found->second->link().call(call, {.json = in.is_json(),
                                    .json_answer = answer == wire::Encoding::kJson,
                                    .authorization = in.authorization(),
                                    .reply = std::move(reply)});
  return std::nullopt;
}

void SchedulerFrontEnd::remove(Subscriber& subscriber) {
  const auto found = by_framework_.find(subscriber.framework_id());
  if (found != by_framework_.end() && found->second == &subscriber) by_framework_.erase(found);
  subscribers_.erase(&subscriber);
}

}  // namespace mpp
