#pragma once

#include <optional>
#include <string>
#include <vector>

#include "proxy/files/secrets.h"
#include "proxy/http/message.h"

namespace mpp {

// Who may call a route of the admin listener.
enum class Audience {
  kAnybody,
  kReaders,    // loopback, or the token, a client certificate or an operator's credentials
  kOperators,  // the principals of admin.operators_file, and never at the bidding of another site's page
};

struct AdminAccess {
  bool on_loopback = true;
  bool tls = false;
  std::string host;                     // as configured, which may be a name
  std::vector<std::string> advertised;  // further names of this machine
  std::optional<std::string> token;     // empty while its file cannot be read
  bool client_certificates = false;
  std::optional<Secrets> operators;
  bool operators_unreadable = false;  // admin.operators_file cannot be read, so nobody is an operator

  // The answer for a request that may not call such a route, or nothing.
  [[nodiscard]] std::optional<http::Response> refusal(Audience audience, const http::Request& request) const;
  // Whether that answer rests on a secret in the request, so that the request may be a guess.
  [[nodiscard]] bool tests_secret(Audience audience, const http::Request& request) const;
  // The operator whose right credentials the request has.
  [[nodiscard]] std::optional<std::string> operator_of(const http::Request& request) const;

 private:
  [[nodiscard]] std::optional<http::Response> reader_refusal(const http::Request& request) const;
  [[nodiscard]] std::optional<http::Response> refusal_of_any_operator(const http::Request& request) const;
  [[nodiscard]] bool reads_without_secret(const http::Request& request) const;
};

}  // namespace mpp
