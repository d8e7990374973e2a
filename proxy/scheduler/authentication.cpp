#include "proxy/scheduler/authentication.h"

namespace mpp {

Caller identify_caller(const http::Request& request, const Secrets& secrets) {
  const auto header = request.headers.find("Authorization");
  auto credential = header ? read_basic_authorization(*header) : std::nullopt;
  Caller caller{.opaque = header && !credential};
  if (secrets.required()) caller.admitted = caller.verified = credential && secrets.accepts(*credential);
  if (credential) caller.principal = std::move(credential->principal);
  return caller;
}

http::Response unauthorized(std::string_view challenge, std::string text) {
  http::Response response = http::text_response(401, text.empty() ? "401 Unauthorized." : std::move(text));
  response.headers.add("WWW-Authenticate",
                       challenge.empty() ? R"(Basic realm="mesos-master-scheduler")" : challenge);
  return response;
}

}  // namespace mpp
