#include "proxy/admin/access.h"

#include <algorithm>

namespace mpp {
namespace {

// From "Bearer TOKEN", or from Basic credentials with any user name, which is what a browser can send.
std::string offered_token(std::string_view authorization) {
  constexpr std::string_view kBearer = "Bearer ";
  if (http::equal_ignoring_case(authorization.substr(0, kBearer.size()), kBearer)) {
    return std::string(authorization.substr(kBearer.size()));
  }
  const auto credential = read_basic_authorization(authorization);
  return credential ? credential->secret : "";
}

// A page from elsewhere can make a browser call loopback by pointing its own name there, but it cannot
// change the name that the browser then sends.
bool names_this_host(std::string_view header, std::string_view configured) {
  const std::string_view name =
      header.starts_with('[') ? header.substr(1, header.find(']') - 1) : header.substr(0, header.find(':'));
  return name.empty() || net::Address::parse(name) || http::equal_ignoring_case(name, "localhost") ||
         http::equal_ignoring_case(name, configured);
}

// A browser says where a request comes from, and a page cannot make it lie. Other clients say nothing.
bool comes_from_another_site(const http::Request& request) {
  if (const auto site = request.headers.find("Sec-Fetch-Site")) return *site != "same-origin";
  const auto origin = request.headers.find("Origin");
  const std::string own =
      (request.peer->tls ? "https://" : "http://") + std::string(request.headers.get("Host"));
  return origin && !http::equal_ignoring_case(*origin, own);
}

http::Response ask_for_credentials(const std::string& what) {
  http::Response response = http::text_response(401, "this needs " + what + '\n');
  response.headers.add("WWW-Authenticate", "Basic realm=\"mesos-policy-proxy\"");
  return response;
}

constexpr const char* kOperatorCredentials =
    "the principal and secret of an operator in admin.operators_file";

}  // namespace

std::optional<http::Response> AdminAccess::refusal(Audience audience, const http::Request& request) const {
  if (audience == Audience::kAnybody) return std::nullopt;
  if (audience == Audience::kReaders) return reader_refusal(request);
  if (auto refused = refusal_of_any_operator(request)) return refused;
  if (operator_of(request)) return std::nullopt;
  return ask_for_credentials(
      std::string(kOperatorCredentials) +
      (operators_unreadable ? ", which cannot be read; the proxy's log tells why" : ""));
}

bool AdminAccess::tests_secret(Audience audience, const http::Request& request) const {
  if (audience == Audience::kAnybody || !request.headers.has("Authorization")) return false;
  if (audience == Audience::kOperators) return !refusal_of_any_operator(request);
  return (token || operators) && !reads_without_secret(request);
}

std::optional<std::string> AdminAccess::operator_of(const http::Request& request) const {
  const auto credential = read_basic_authorization(request.headers.get("Authorization"));
  if (!operators || !credential || !operators->accepts(*credential)) return std::nullopt;
  return credential->principal;
}

bool AdminAccess::reads_without_secret(const http::Request& request) const {
  return !request.peer->certificate_names.empty() || (!token && !client_certificates && on_loopback &&
                                                      names_this_host(request.headers.get("Host"), host));
}

std::optional<http::Response> AdminAccess::reader_refusal(const http::Request& request) const {
  if (reads_without_secret(request) || operator_of(request)) return std::nullopt;
  if (token) {
    if (!token->empty() && same_secret(offered_token(request.headers.get("Authorization")), *token))
      return std::nullopt;
    return ask_for_credentials("the token of admin.token_file, as a bearer token or a password");
  }
  if (operators && (client_certificates || !on_loopback)) return ask_for_credentials(kOperatorCredentials);
  if (client_certificates) return http::text_response(403, "this needs a client certificate\n");
  return http::text_response(
      403, on_loopback ? "without admin.token_file, this is served only as localhost or an IP address\n"
                       : "beyond loopback this needs admin.token_file or admin.tls.client_ca_file in the "
                         "proxy's config\n");
}

std::optional<http::Response> AdminAccess::refusal_of_any_operator(const http::Request& request) const {
  if (!operators)
    return http::text_response(403,
                               "nobody may give orders: the proxy's config has no admin.operators_file\n");
  if (comes_from_another_site(request))
    return http::text_response(403, "orders are not taken from the page of another site\n");
  // Under TLS the browser has checked the name. Beyond loopback a command may know the proxy by any name.
  const std::string_view asked = request.headers.get("Host");
  const auto is_asked = [&](const std::string& name) { return names_this_host(asked, name); };
  if (tls || (!on_loopback && !request.headers.has("Origin")) || is_asked(host) ||
      std::ranges::any_of(advertised, is_asked)) {
    return std::nullopt;
  }
  return http::text_response(
      403,
      "without admin.tls, orders are taken only under localhost, an IP address, the "
      "machine's own name, or a name in admin.address or in a listener's 'advertise'\n");
}

}  // namespace mpp
