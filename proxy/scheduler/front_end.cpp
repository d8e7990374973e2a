#include "proxy/scheduler/front_end.h"

#include <openssl/crypto.h>

#include <algorithm>

#include "policy/mesos/validation.h"
#include "policy/protocol/turned_away.h"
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

wire::Encoding body_encoding(const http::Request& request) {
  return *wire::encoding_of(request.headers.get("Content-Type"));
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
  ErrorResponse refusal = check_head(request);
  if (!refusal && (request.body.size() > kLargeCallBytes || large_calls_.bytes() > 0)) {
    const std::string_view stream = request.headers.get(kStreamIdHeader);
    const bool waits = request.body.size() > kLargeCallBytes || large_calls_.load(stream).count > 0;
    if (waits && is_subscribed(stream)) {
      refusal = parse_later(request, caller, exchange);
      if (!refusal) return;
    }
  }
  if (!refusal && request.body.size() > kLargestSubscription) refusal = refuse_stranger(request);
  const MessageArena::Lease<mesos::Call> call(context_.arena);
  if (!refusal) {
    const auto unreadable = wire::decode_untrusted(request.body, body_encoding(request), *call, nesting());
    refusal = check_call(request, caller, unreadable, *call);
  }
  if (!refusal) {
    refusal = call->type() == mesos::Call::SUBSCRIBE ? subscribe(request, caller, *call, arrival(), exchange)
                                                     : forward(request, caller, *call, exchange);
  }
  if (!refusal) return;
  const bool subscription =
      call->type() == mesos::Call::SUBSCRIBE || (!call->has_type() && may_be_subscription(request));
  if (subscription && refusal->status != 503) {
    Peer peer = arrival().peer;
    if (caller.principal) peer.set_principal(*caller.principal);
    if (caller.opaque) peer.set_opaque_credentials(true);
    report_turned_away(context_.governor, call->subscribe(), peer, Reason::kInvalid, refusal->body);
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
  if (caller.principal && context_.secrets.secret_of(*caller.principal) != nullptr)
    info.set_principal(*caller.principal);
  report_turned_away(context_.governor, call.subscribe(), peer, Reason::kAuthentication,
                     caller.principal ? "authentication failed: unknown principal or wrong secret"
                                      : "authentication failed: it sent no principal and secret");
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::parse_later(http::Request& request, const Caller& caller,
                                                                http::ExchangePtr& exchange) {
  constexpr std::size_t kTeardownBytes = 1 << 10;
  const config::Limits& limits = context_.config.limits;
  const std::string stream(request.headers.get(kStreamIdHeader));
  const std::size_t bytes = request.body.size();
  const net::Lanes::Load own = large_calls_.load(stream);
  // A lost TEARDOWN would leak tasks, so the limit on bytes spares small calls.
  if (own.count > limits.queued_calls || (bytes >= kTeardownBytes && own.bytes > limits.body_bytes) ||
      (bytes > kLargeCallBytes &&
       large_calls_.bytes() / http::BodyBudget::kLargestBodies > limits.body_bytes)) {
    context_.metrics.count_limit("queued_calls");
    return http::text_response(503, "Too many calls are waiting for a large one to be read");
  }
  auto large = std::make_unique<LargeCall>(LargeCall{std::move(request), caller, std::move(exchange)});
  auto parse = [&into = *large, &worker = large_calls_.worker(), deepest = nesting()] {
    into.whole = new_large_message<mesos::Call>(worker);
    mesos::Call& call = *into.whole;
    const std::string body = std::move(into.request.body);  // to free it on this thread
    into.unreadable = wire::decode_untrusted(body, body_encoding(into.request), call, deepest);
    if (!into.unreadable)
      split_reconcile(call, [&] { return into.parts.emplace_back(call.New(call.GetArena())); });
    if (into.parts.empty()) into.parts.push_back(&call);
  };
  large_calls_.add(stream, bytes, parse, forward_parts(std::move(large)));
  return std::nullopt;
}

Job SchedulerFrontEnd::forward_parts(std::unique_ptr<LargeCall> large) {
  for (mesos::Call* part : large->parts) {
    http::ExchangePtr exchange = large->exchange;
    ErrorResponse refusal = check_call(large->request, large->caller, large->unreadable, *part);
    if (!refusal) {
      // A SUBSCRIBE is refused there, since it has a stream id.
      refusal = part->type() == mesos::Call::SUBSCRIBE
                    ? subscribe(large->request, large->caller, *part, {}, exchange)
                    : forward(large->request, large->caller, *part, exchange, part == large->parts.back());
    }
    if (refusal) co_return refuse(large->request, part->type(), *refusal, *exchange);
    co_yield Job::kPause;
  }
}

void SchedulerFrontEnd::refuse(const http::Request& request, mesos::Call::Type type,
                               const http::Response& refusal, http::Exchange& exchange) {
  if (request.method == "POST") context_.metrics.count_call(type, refusal.status);
  exchange.respond(refusal);
}

int SchedulerFrontEnd::nesting() const {
  return static_cast<int>(std::min<std::size_t>(context_.config.limits.nesting, wire::kDeepest));
}

bool SchedulerFrontEnd::is_subscribed(std::string_view stream_id) const {
  return std::ranges::any_of(by_framework_,
                             [&](const auto& entry) { return is_stream_of(*entry.second, stream_id); });
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::check_head(const http::Request& request) const {
  // The loss of a leader may be a false alarm, so a framework whose stream still works goes on.
  if (!context_.master.up() && !request.headers.has(kStreamIdHeader)) return no_leader();
  if (request.method != "POST") {
    http::Response response = http::text_response(
        405, "405 Method Not Allowed. Expecting one of { 'POST' }, but received '" + request.method + "'.");
    response.headers.add("Allow", "POST");
    return response;
  }
  const auto type = request.headers.find("Content-Type");
  if (!type) return bad_request("Expecting 'Content-Type' to be present");
  if (!wire::encoding_of(*type)) {
    return http::text_response(415, "Expecting 'Content-Type' of application/json or application/x-protobuf");
  }
  return std::nullopt;
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::check_call(
    const http::Request& request, const Caller& caller, const std::optional<wire::DecodeError>& unreadable,
    const mesos::Call& call) {
  if (unreadable) {
    if (unreadable->cause == wire::DecodeError::Cause::kTooManyValues) {
      context_.metrics.count_limit("body_bytes");
      return http::text_response(413, "The call is too large: " + unreadable->text);
    }
    if (unreadable->cause == wire::DecodeError::Cause::kTooDeep) context_.metrics.count_limit("nesting");
    return bad_request("Failed to parse body into Call protobuf: " + unreadable->text);
  }

  auto error = call_error(call);
  if (!error && call.has_accept() && body_encoding(request) == wire::Encoding::kJson)
    error = launched_id_error(call.accept());
  const mesos::FrameworkInfo& info = call.subscribe().framework_info();
  if (!error && call.type() == mesos::Call::SUBSCRIBE && caller.verified && info.has_principal() &&
      info.principal() != *caller.principal) {
    error = principal_mismatch(*caller.principal, info.principal());
  }
  if (error) return bad_request("Failed to validate scheduler::Call: " + *error);

  if ((call.type() == mesos::Call::SUBSCRIBE || call.type() == mesos::Call::RECONCILE_OPERATIONS) &&
      !wire::accepted_encoding(request.headers.find("Accept"))) {
    return http::text_response(406,
                               "Expecting 'Accept' to allow 'application/x-protobuf' or 'application/json'");
  }
  return std::nullopt;
}

// Parsing a large body takes much memory, so only a framework that is subscribed may send one.
SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::refuse_stranger(const http::Request& request) {
  if (!request.headers.has(kStreamIdHeader)) {
    context_.metrics.count_limit("body_bytes");
    return http::text_response(413, "The call is too large: without a 'Mesos-Stream-Id' header it may have " +
                                        std::to_string(kLargestSubscription) + " bytes");
  }
  return http::text_response(403, std::string(kNotSubscribedText));
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::subscribe(const http::Request& request,
                                                              const Caller& caller, mesos::Call& call,
                                                              Arrival arrival, http::ExchangePtr& exchange) {
  if (request.headers.has(kStreamIdHeader)) {
    return bad_request("Subscribe calls should not include the 'Mesos-Stream-Id' header");
  }
  if (caller.principal) arrival.peer.set_principal(*caller.principal);
  if (caller.opaque) arrival.peer.set_opaque_credentials(true);
  arrival.peer.set_json(body_encoding(request) == wire::Encoding::kJson);
  arrival.events = *wire::accepted_encoding(request.headers.find("Accept"));
  // A master that does not authenticate would leave it out, and then let anybody take the id.
  if (caller.verified) call.mutable_subscribe()->mutable_framework_info()->set_principal(*caller.principal);
  auto subscriber = std::make_unique<Subscriber>(*this, call.subscribe().framework_info().id().value(),
                                                 std::move(arrival), std::move(exchange));
  Link& link = subscriber->link();
  subscribers_.emplace(subscriber.get(), std::move(subscriber));
  link.subscribe(call.subscribe(), std::string(caller.verified ? "" : request.headers.get("Authorization")));
  return std::nullopt;
}

SchedulerFrontEnd::ErrorResponse SchedulerFrontEnd::forward(const http::Request& request,
                                                            const Caller& caller, mesos::Call& call,
                                                            http::ExchangePtr& exchange, bool last_part) {
  const std::string& id = call.framework_id().value();
  const auto found = by_framework_.find(id);
  const FrameworkRecord* record = nullptr;
  if (found != by_framework_.end()) {
    record = &found->second->link().record();
  } else if (!context_.master.up()) {
    return no_leader();
  } else if (const auto known = context_.governor.records().find(id);
             known != context_.governor.records().end()) {
    record = &known->second;
  } else {
    return bad_request(std::string(kNotFoundText));
  }
  const std::string& principal = record->asked().framework_info().principal();
  if (caller.verified && *caller.principal != principal) {
    return bad_request(principal_mismatch(*caller.principal, principal));
  }
  if (found == by_framework_.end()) {
    const bool driver = record->peer().has_driver_pid() && context_.governor.sessions().contains(id);
    return http::text_response(403, std::string(driver ? kNotHttpText : kNotSubscribedText));
  }

  const auto given = request.headers.find(kStreamIdHeader);
  if (!given) return bad_request("All non-subscribe calls should include the 'Mesos-Stream-Id' header");
  if (!is_stream_of(*found->second, *given)) {
    return bad_request("The stream ID '" + std::string(*given) + "' included in this request " +
                       std::string(kWrongStreamText) + ' ' + id);
  }

  const mesos::Call::Type type = call.type();
  const wire::Encoding answer = type == mesos::Call::RECONCILE_OPERATIONS
                                    ? *wire::accepted_encoding(request.headers.find("Accept"))
                                    : wire::Encoding::kProtobuf;
  auto reply = [exchange = std::move(exchange), type, answer, last_part](int status, std::string_view text) {
    if (!last_part && status == 202) return;
    if (is_answered_in_body(type, status)) {
      return exchange->respond({status, {{"Content-Type", wire::content_type(answer)}}, std::string(text)});
    }
    if (status == 401) return exchange->respond(unauthorized({}, std::string(text)));
    exchange->respond(text.empty() ? http::Response{status} : http::text_response(status, std::string(text)));
  };
  found->second->link().call(
      call, {.json = body_encoding(request) == wire::Encoding::kJson,
             .json_answer = answer == wire::Encoding::kJson,
             .authorization = std::string(caller.verified ? "" : request.headers.get("Authorization")),
             .reply = std::move(reply)});
  return std::nullopt;
}

void SchedulerFrontEnd::remove(Subscriber& subscriber) {
  const auto found = by_framework_.find(subscriber.framework_id());
  if (found != by_framework_.end() && found->second == &subscriber) by_framework_.erase(found);
  subscribers_.erase(&subscriber);
}

}  // namespace mpp
