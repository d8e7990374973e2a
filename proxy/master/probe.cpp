#include "proxy/master/probe.h"

#include <chrono>
#include <utility>
#include <variant>

#include "policy/mesos/operator.pb.h"
#include "proxy/wire/codec.h"

namespace mpp {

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
  // Only a follower redirects this path, and a GET of it does nothing. /redirect would also send us
  // away from a leader that we reach by another name than its own, such as through a tunnel.
  if (question == Question::kDoYouLead) {
    get("/master/api/v1/scheduler", &Probe::on_scheduler);
  } else {
    get("/version", &Probe::on_version);
  }
}

void Probe::get(std::string path, void (Probe::*next)(const http::Response&)) {
  fetch_ = http::fetch(loop_, endpoint_, {.path = std::move(path)}, std::chrono::seconds(4),
                       [this, next](http::Result&& result) {
                         if (!result.ok()) return finish(result.error);
                         if (result.response.status == 503)
                           return finish("it knows no leader, or is recovering");
                         if (result.response.status == 307) {
                           result_.named = redirect_target(result.response.headers.get("Location"),
                                                           endpoint_.tls != nullptr);
                           if (next != &Probe::on_redirect) return finish("it does not lead");
                         }
                         (this->*next)(result.response);
                       });
}

void Probe::on_scheduler(const http::Response& response) {
  recognised_ = response.status == 405;
  // A master asks for credentials before it tells whether it leads.
  if (response.status == 401) return get("/redirect", &Probe::on_redirect);
  get("/version", &Probe::on_version);
}

void Probe::on_redirect(const http::Response& response) {
  recognised_ = response.status == 307;
  get("/version", &Probe::on_version);
}

void Probe::on_version(const http::Response& response) {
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
