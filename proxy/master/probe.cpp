#include "proxy/master/probe.h"

#include <chrono>
#include <utility>
#include <variant>

#include "policy/mesos/operator.pb.h"
#include "proxy/wire/codec.h"

namespace mpp {

namespace {

// Only a follower redirects this path, and a GET of it does nothing. /redirect would also send us away from a
// leader that we reach by another name than its own, such as through a tunnel.
constexpr std::string_view kLeadPath = "/master/api/v1/scheduler";
constexpr std::string_view kRedirectPath = "/redirect";
constexpr std::string_view kVersionPath = "/version";

}  // namespace

std::optional<config::MasterEndpoint> redirect_target(std::string_view location, bool tls) {
  const std::size_t slashes = location.find("//");
  if (slashes == std::string_view::npos) return std::nullopt;
  const std::string_view scheme = location.substr(0, slashes);
  if (!scheme.empty() && scheme != "http:" && scheme != "https:") return std::nullopt;
  location.remove_prefix(slashes + 2);
  const auto parsed = config::parse_host_port(location.substr(0, location.find_first_of("/?")));
  const auto* address = std::get_if<config::HostPort>(&parsed);
  if (!address) return std::nullopt;
  return config::MasterEndpoint{.address = *address, .tls = tls || scheme == "https:"};
}

Probe::Probe(net::Loop& loop, net::Endpoint endpoint, Question question, Done done)
    : loop_(loop),
      endpoint_(std::move(endpoint)),
      done_(std::move(done)),
      recognised_(question == Question::kAreYouThere) {
  get(question == Question::kDoYouLead ? kLeadPath : kVersionPath);
}

void Probe::get(std::string_view path) {
  fetch_ = http::fetch(loop_, endpoint_, {.path = std::string(path)}, std::chrono::seconds(4),
                       std::bind_front(&Probe::on_result, this, path));
}

void Probe::on_result(std::string_view path, const http::Result& result) {
  const http::Response& response = result.response;
  if (!result.ok()) return finish(result.error);
  if (response.status == 503) return finish("it knows no leader, or is recovering");
  if (response.status == 307) {
    result_.named = redirect_target(response.headers.get("Location"), endpoint_.tls != nullptr);
    if (path != kRedirectPath) return finish("it does not lead");
  }
  // A master asks for credentials before it tells whether it leads.
  if (path == kLeadPath && response.status == 401) return get(kRedirectPath);
  if (path != kVersionPath) {
    recognised_ = response.status == (path == kLeadPath ? 405 : 307);
    return get(kVersionPath);
  }
  mesos::VersionInfo info;
  if (response.status == 200 && !wire::decode(response.body, wire::Encoding::kJson, info)) {
    result_.version = {.number = info.version(), .json = response.body};
    recognised_ = true;
  }
  finish(recognised_ ? "" : "it does not answer as a Mesos master does");
}

void Probe::finish(std::string failure) {
  result_.failure = std::move(failure);
  // The call may destroy this object.
  const Done done = std::move(done_);
  done(std::move(result_));
}

}  // namespace mpp
