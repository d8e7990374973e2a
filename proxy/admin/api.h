#pragma once

// What the commands must agree on with the proxy that they ask.

#include <string>
#include <string_view>

#include "proxy/http/message.h"
#include "proxy/wire/codec.h"

namespace mpp {

inline constexpr std::string_view kExplanationsPath = "/api/explain";
inline constexpr std::string_view kUsagePath = "/api/usage";
inline constexpr std::string_view kAccountsPath = "/api/accounts";
inline constexpr std::string_view kOrdersPath = "/api/orders";
// On the listeners for frameworks.
inline constexpr std::string_view kOwnExplanationsPath = "/proxy/explain";

// Marks an answer that says that no framework or order fits, or too many do. Its text is all that a user
// needs.
inline constexpr std::string_view kNoMatchHeader = "Mesos-Proxy-No-Match";

[[nodiscard]] inline http::Response no_match(int status, const std::string& text) {
  http::Response response = http::text_response(status, text + '\n');
  response.headers.add(kNoMatchHeader, "1");
  return response;
}

[[nodiscard]] inline http::Response report_response(const google::protobuf::Message& report,
                                                    int status = 200) {
  return {status, {{"Content-Type", "application/json"}}, wire::encode(report, wire::Encoding::kJson) + '\n'};
}

// Where a proxy's admin listener is. Proxies may share their listeners' addresses, behind a load balancer, so
// this goes by the machine's own name.
struct AdminPlace {
  std::string host;
  std::string url;  // as in "https://proxy-1:9055"; empty if unknown, or out of reach from here
  bool on_loopback = false;
};

}  // namespace mpp
