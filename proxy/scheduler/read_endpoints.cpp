#include "proxy/scheduler/read_endpoints.h"

#include <chrono>
#include <utility>

#include "proxy/master/operator_api.h"
#include "proxy/master/scheduler_api.h"
#include "proxy/scheduler/authentication.h"
#include "proxy/scheduler/public_pages.h"
#include "proxy/scheduler/router.h"
#include "proxy/wire/codec.h"

namespace mpp {
namespace {

// The allowed calls have no arguments, so a large body is none of them.
constexpr std::size_t kLargestReadCall = 64 << 10;

http::Response no_leader_to_read() { return http::text_response(503, std::string(kNoLeaderText)); }

http::Response only_method(std::string_view method) {
  http::Response response = http::text_response(405, "Expecting one of { '" + std::string(method) + "' }");
  response.headers.add("Allow", method);
  return response;
}

// The master's own text could name it, so only its status and its challenge go on.
http::Response masters_refusal(const http::Response& given) {
  const int status = given.status >= 400 ? given.status : 502;
  http::Response response = http::text_response(status, std::string(http::reason_phrase(status)));
  if (const auto challenge = given.headers.find("WWW-Authenticate"))
    response.headers.add("WWW-Authenticate", *challenge);
  return response;
}

// Go's JSON decoder gives an empty list for a field that is missing.
bool is_go_client(const http::Request& request) {
  return request.headers.get("User-Agent").starts_with("Go-http-client/");
}

// Programs that read these pages for nothing but their tasks, and would withdraw every task's address.
bool wants_tasks(const http::Request& request) {
  return request.headers.get("User-Agent").starts_with("Mesos-DNS");
}

}  // namespace

bool ReadEndpoints::serve(std::string_view endpoint, const http::Request& request, const ProxyAddress& proxy,
                          const http::ExchangePtr& exchange) {
  const std::string_view name = endpoint.substr(0, endpoint.find('/'));
  const bool is_page = name == "state" || name == "state-summary" || name == "slaves";
  if (!is_page && !reaches(endpoint, "api/v1")) return false;
  const Caller caller = identify_caller(request, secrets_);
  const Reader reader{.authorization = caller.verified ? secrets_.authorization(*caller.principal)
                                                       : std::string(request.headers.get("Authorization")),
                      .proxy = proxy};
  if (is_page && wants_tasks(request)) {
    exchange->respond(http::text_response(403, std::string(kAskAMaster)));
  } else if (!caller.admitted && name == "state" && request.method == "GET" &&
             !request.headers.has("Authorization") && is_go_client(request)) {
    // mesos-go's driver reads its master's pid here, before it can authenticate. That is no secret, but
    // other clients need the 401, which makes them send their credentials.
    exchange->respond(page_response(leader_page(proxy), ""));
  } else if (!caller.admitted) {
    exchange->respond(unauthorized(is_page ? R"(Basic realm="mesos-master-readonly")"
                                           : R"(Basic realm="mesos-master-readwrite")"));
  } else if (is_page) {
    serve_page(name, request, reader, exchange);
  } else {
    serve_call(request, reader, exchange);
  }
  return true;
}

void ReadEndpoints::serve_page(std::string_view name, const http::Request& request, const Reader& reader,
                               http::ExchangePtr exchange) {
  if (request.method != "GET") return exchange->respond(only_method("GET"));
  http::Request ask{.path = "/" + std::string(name)};
  if (const auto id = http::query_parameter(request.query, "slave_id"))
    ask.query = "slave_id=" + http::percent_encode(*id);
  const HiddenLists lists = is_go_client(request) ? HiddenLists::kSentence : HiddenLists::kLeftOut;
  auto show = [proxy = reader.proxy, lists,
               query = request.query](std::string body) -> std::optional<http::Response> {
    auto page = public_page(std::move(body), proxy, lists);
    if (!page) return std::nullopt;
    return page_response(std::move(*page), query);
  };
  enqueue({.request = std::move(ask), .show = std::move(show), .exchange = std::move(exchange)}, reader);
}

void ReadEndpoints::serve_call(const http::Request& request, const Reader& reader,
                               http::ExchangePtr exchange) {
  using Call = mesos::OperatorCall;
  const auto refuse = [&](int status, std::string text) {
    exchange->respond(http::text_response(status, std::move(text)));
  };
  if (request.method != "POST") return exchange->respond(only_method("POST"));
  const auto type = request.headers.find("Content-Type");
  if (!type) return refuse(400, "Expecting 'Content-Type' to be present");
  const auto sent = wire::encoding_of(*type);
  if (!sent) return refuse(415, "Expecting 'Content-Type' of application/json or application/x-protobuf");
  Call call;
  if (request.body.size() <= kLargestReadCall) {
    if (const auto error = wire::decode(request.body, *sent, call)) {
      return refuse(400, "Failed to parse body into Call: " + *error);
    }
  }
  if (call.type() != Call::GET_AGENTS && call.type() != Call::GET_MASTER &&
      call.type() != Call::GET_VERSION && call.type() != Call::GET_HEALTH) {
    return refuse(403, "mesos-policy-proxy serves only GET_AGENTS, GET_MASTER, GET_VERSION and GET_HEALTH");
  }
  const auto accepted = wire::accepted_encoding(request.headers.find("Accept"));
  if (!accepted) return refuse(406, "Expecting 'Accept' to allow application/json or application/x-protobuf");
  auto show = [proxy = reader.proxy,
               encoding = *accepted](const std::string& body) -> std::optional<http::Response> {
    auto shown = public_response(body, proxy, encoding);
    if (!shown) return std::nullopt;
    return http::Response{200, {{"Content-Type", wire::content_type(encoding)}}, std::move(*shown)};
  };
  enqueue({.request = operator_request(operator_call(call.type())),
           .show = std::move(show),
           .exchange = std::move(exchange)},
          reader);
}

void ReadEndpoints::enqueue(Read read, const Reader& reader) {
  if (queued_.size() >= kQueuedReads) {
    return read.exchange->respond(http::text_response(503, "Too many reads are waiting for the master"));
  }
  if (!reader.authorization.empty()) read.request.headers.add("Authorization", reader.authorization);
  queued_.push_back(std::move(read));
  start_next();
}

void ReadEndpoints::start_next() {
  while (running_.size() < kRunningReads && !queued_.empty()) {
    Read next = std::move(queued_.front());
    queued_.pop_front();
    if (!master_.up()) next.exchange->respond(no_leader_to_read());
    if (!master_.up() || !next.exchange->is_open()) continue;
    const Running read = running_.insert(running_.end(), std::move(next));
    read->fetch = http::fetch(loop_, *master_.leader(), read->request, std::chrono::seconds(60),
                              [this, read](http::Result&& result) { on_result(read, std::move(result)); });
  }
}

void ReadEndpoints::on_result(Running read, http::Result result) {
  if (!heard_from_leader(master_, result)) return finish(read, no_leader_to_read());
  if (result.response.status != 200) return finish(read, masters_refusal(result.response));
  worker_.run(
      [show = read->show, body = std::move(result.response.body)]() mutable { return show(std::move(body)); },
      [this, read](const std::optional<http::Response>& shown) {
        if (!shown) return finish(read, http::text_response(502, "The master's answer is unreadable"));
        finish(read, *shown);
      });
}

void ReadEndpoints::finish(Running read, const http::Response& response) {
  read->exchange->respond(response);
  running_.erase(read);
  start_next();
}

}  // namespace mpp
