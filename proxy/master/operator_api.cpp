#include "proxy/master/operator_api.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "proxy/wire/codec.h"
#include "proxy/wire/json_text.h"

namespace mpp {
namespace {

// A starting master listens before it has routes. A 404 that lasts longer is a server without the API.
constexpr auto kMasterStartTime = std::chrono::seconds(30);
constexpr auto kOperatorCallTime = std::chrono::seconds(60);

OperatorApi::Reply decode_operator_reply(std::string&& body, net::Worker& worker) {
  auto response = new_large_message<mesos::OperatorResponse>(worker);
  if (const auto error = wire::decode(body, wire::Encoding::kProtobuf, *response)) {
    return {.outcome = OperatorApi::Reply::Outcome::kUnknown,
            .error = "the master's answer is unreadable: " + *error};
  }
  return {.response = std::move(response)};
}

OperatorApi::Reply read_listed_reply(std::string&& body, net::Worker& worker) {
  if (auto listing = read_response(std::move(body), worker)) return {.listing = std::move(listing)};
  return {OperatorApi::Reply::Outcome::kUnknown, "the master's answer is unreadable"};
}

// Why such a master is not to get this call. Empty if it may.
std::string unfit_for(const MasterAbilities& master, const mesos::OperatorCall& call) {
  if (call.has_reserve_resources() && master.has(MasterAbilities::Defect::kReservationWithoutScalars) &&
      std::ranges::none_of(call.reserve_resources().resources(), &mesos::Resource::has_scalar)) {
    return "a reservation without a scalar resource, such as cpus, can abort this version of the master "
           "(MESOS-9555)";
  }
  if (!master.known()) return "";  // a call that it lacks does no harm
  if (call.has_update_quota()) return master.lacks(MasterAbilities::Feature::kUpdateQuota);
  if (call.has_teardown()) return master.lacks(MasterAbilities::Feature::kOperatorTeardown);
  return "";
}

}  // namespace

bool heard_from_leader(Master& master, const http::Result& result) {
  if (!result.ok() || result.response.status == 503) {
    master.report_failure();
  } else if (result.response.status == 307) {
    master.report_redirect(result.response.headers.get("Location"));
  } else {
    return true;
  }
  return false;
}

mesos::OperatorCall operator_call(mesos::OperatorCall::Type type) {
  mesos::OperatorCall call;
  call.set_type(type);
  return call;
}

http::Request operator_request(const mesos::OperatorCall& call) {
  const std::string_view type = wire::content_type(wire::Encoding::kProtobuf);
  return {.method = "POST",
          .path = "/api/v1",
          .headers = {{"Content-Type", type}, {"Accept", type}},
          .body = wire::encode(call, wire::Encoding::kProtobuf)};
}

http::Request OperatorApi::request(const mesos::OperatorCall& call) const {
  return authorized(operator_request(call));
}

http::Request OperatorApi::authorized(http::Request request) const {
  if (const auto& credential = secrets_.operator_credential())
    request.headers.add("Authorization", basic_authorization(*credential));
  return request;
}

std::string OperatorApi::principal() const {
  const auto& credential = secrets_.operator_credential();
  return credential ? credential->principal : "";
}

OperatorApi::Reply OperatorApi::judge(const http::Result& result) {
  using Outcome = Reply::Outcome;
  if (!result.ok() || result.response.status != 404) {
    not_found_since_.reset();
  } else {
    if (!not_found_since_) not_found_since_ = loop_.now();
    if (loop_.now() < *not_found_since_ + kMasterStartTime) {
      return {Outcome::kNotDone, "the master answers 404 Not Found, as it does while it starts"};
    }
  }
  if (!heard_from_leader(master_, result)) {
    if (result.ok()) return {Outcome::kNotDone, "the master does not lead, or is recovering"};
    return {result.written ? Outcome::kUnknown : Outcome::kNotDone,
            "no answer from the master: " + result.error};
  }
  const int status = result.response.status;
  if (status == 200 || status == 202) return {};
  if (status == 401) {
    return {Outcome::kRefused,
            secrets_.operator_credential()
                ? "the master refuses the credential of " + wire::excerpt(principal()) +
                      " in master.operator_credential_file (401)"
                : "the master asks for a credential (401), and master.operator_credential_file is not set"};
  }
  std::string error =
      "the master answers " + std::to_string(status) + " " + std::string(http::reason_phrase(status));
  if (!result.response.body.empty()) error += ": " + wire::excerpt(result.response.body, 500);
  if (status >= 500 && status != 501) return {Outcome::kUnknown, error};
  return {status == 409 ? Outcome::kNotDone : Outcome::kRefused, error};
}

OperatorApi::Call OperatorApi::call(const mesos::OperatorCall& call, std::function<void(const Reply&)> done) {
  return send(call, decode_operator_reply, std::move(done));
}

OperatorApi::Call OperatorApi::list(mesos::OperatorCall::Type type, std::function<void(const Reply&)> done) {
  return send(operator_call(type), read_listed_reply, std::move(done));
}

OperatorApi::Call OperatorApi::send(const mesos::OperatorCall& call, Read read,
                                    std::function<void(const Reply&)> done) {
  if (!master_.up()) return fail_soon({Reply::Outcome::kNotDone, "no master leads"}, std::move(done));
  if (const std::string unfit = unfit_for(master_.abilities(), call); !unfit.empty()) {
    // An unknown version may be read in a moment.
    const auto outcome = master_.abilities().known() ? Reply::Outcome::kRefused : Reply::Outcome::kNotDone;
    return fail_soon({outcome, unfit}, std::move(done));
  }
  auto stage = std::make_shared<Call>();  // first the request, then the reading of its answer
  const auto on_result = [this, next = stage.get(), read, done = std::move(done)](http::Result&& result) {
    if (const Reply reply = judge(result); !reply.error.empty()) return done(reply);
    auto job = [this, read, body = std::move(result.response.body)]() mutable {
      return read(std::move(body), worker_);
    };
    *next = work(std::move(job), done);
  };
  *stage = http::fetch(loop_, *master_.leader(), request(call), kOperatorCallTime, on_result);
  return stage;
}

OperatorApi::Call OperatorApi::fail_soon(Reply reply, std::function<void(const Reply&)> done) {
  auto timer = std::make_shared<net::Timer>(loop_, std::bind_front(std::move(done), std::move(reply)));
  timer->start({});
  return timer;
}

OperatorApi::Call OperatorApi::get_registry(std::function<void(const mesos::Registry&)> done) {
  if (!master_.up()) return nullptr;
  auto stage = std::make_shared<Call>();
  const auto on_result = [this, next = stage.get(), done = std::move(done)](http::Result&& result) {
    if (!result.ok() || result.response.status != 200) return;
    *next = work(
        [this, body = std::move(result.response.body)] {
          auto registry = new_large_message<mesos::Registry>(worker_);
          return wire::decode(body, wire::Encoding::kJson, *registry) ? nullptr : registry;
        },
        [done](const auto& registry) {
          if (registry) done(*registry);
        });
  };
  *stage = http::fetch(loop_, *master_.leader(), authorized({.path = "/registrar(1)/registry"}),
                       kOperatorCallTime, on_result);
  return stage;
}

}  // namespace mpp
