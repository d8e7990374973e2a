#include "proxy/admin/access.h"

#include <gtest/gtest.h>

namespace mpp {
namespace {

TEST(AdminAccess, AdmitsOnlyWhomItShould) {
  const AdminAccess loopback{.host = "proxy.local"};
  const AdminAccess exposed{.on_loopback = false};
  const AdminAccess with_token{.on_loopback = false, .token = "t"};
  const AdminAccess with_both{.on_loopback = false, .token = "t", .client_certificates = true};
  const struct {
    const char* name;
    const AdminAccess& access;
    http::Headers headers;
    std::vector<std::string> certificate;
    int status;
  } cases[] = {
      {"by address", loopback, {{"Host", "127.0.0.1:9055"}}, {}, 200},
      {"by IPv6 address", loopback, {{"Host", "[::1]:9055"}}, {}, 200},
      {"through a tunnel", loopback, {{"Host", "LocalHost:8000"}}, {}, 200},
      {"by its configured name", loopback, {{"Host", "proxy.local"}}, {}, 200},
      {"a foreign name that points here", loopback, {{"Host", "localhost.example:9055"}}, {}, 403},
      {"a name that starts like an address", loopback, {{"Host", "127.0.0.1.example"}}, {}, 403},
      {"exposed with nothing configured", exposed, {{"Host", "127.0.0.1"}}, {}, 403},
      {"an empty token is none", exposed, {{"Authorization", "Bearer "}}, {}, 403},
      {"the token, under any name",
       with_token,
       {{"Host", "a.example"}, {"Authorization", "bearer t"}},
       {},
       200},
      {"a longer token", with_token, {{"Authorization", "Bearer tt"}}, {}, 401},
      {"a certificate in place of the token", with_both, {}, {"admin"}, 200},
      {"the token in place of a certificate", with_both, {{"Authorization", "Bearer t"}}, {}, 200},
      {"neither", with_both, {}, {}, 401},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const auto peer = std::make_shared<const http::Peer>(http::Peer{.certificate_names = c.certificate});
    const auto refusal = c.access.refusal(Audience::kReaders, {.headers = c.headers, .peer = peer});
    EXPECT_EQ(refusal ? refusal->status : 200, c.status);
  }
}

TEST(AdminAccess, BeyondLoopbackOperatorsReadAndOrderButNotFromAPageUnderAForeignName) {
  AdminAccess access{.on_loopback = false, .host = "0.0.0.0", .advertised = {"proxy-1"}};
  access.operators.emplace(Credentials{{"olga", "secret"}}, std::nullopt);
  const std::string olga = basic_authorization({"olga", "secret"});
  const struct {
    const char* name;
    http::Headers headers;
    std::vector<std::string> certificate;
    int reading, ordering;
  } cases[] = {
      {"nothing", {{"Host", "proxy-1"}}, {}, 401, 401},
      {"a certificate only reads", {{"Host", "proxy-1"}}, {"olga"}, 200, 401},
      {"a command, under any name", {{"Host", "alias"}, {"Authorization", olga}}, {}, 200, 200},
      {"the page",
       {{"Host", "proxy-1:9"}, {"Origin", "http://proxy-1:9"}, {"Authorization", olga}},
       {},
       200,
       200},
      {"a foreign name that points here",
       {{"Host", "evil"}, {"Origin", "http://evil"}, {"Authorization", olga}},
       {},
       200,
       403},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const http::Request request{
        .headers = c.headers,
        .peer = std::make_shared<const http::Peer>(http::Peer{.certificate_names = c.certificate})};
    EXPECT_EQ(access.refusal(Audience::kReaders, request).value_or(http::Response()).status, c.reading);
    EXPECT_EQ(access.refusal(Audience::kOperators, request).value_or(http::Response()).status, c.ordering);
  }
}

}  // namespace
}  // namespace mpp
