#include "proxy/master/probe.h"

#include <gtest/gtest.h>

namespace mpp {
namespace {

TEST(RedirectTarget, ReadsWhatMastersSendAndNeverLeavesTls) {
  const struct {
    const char* location;
    bool over_tls;
    std::optional<config::MasterEndpoint> expected;
  } cases[] = {
      {"//m1:5050/master/api/v1/scheduler", false, {{{"m1", 5050}, false}}},
      {"//m1:5050", true, {{{"m1", 5050}, true}}},
      {"//[::1]:5050?x", false, {{{"::1", 5050}, false}}},
      {"https://m1:5050/", false, {{{"m1", 5050}, true}}},
      {"http://m1:5050/", true, {{{"m1", 5050}, true}}},
      {"ftp://m1:5050/", false, std::nullopt},
      {"/master//m1:5050", false, std::nullopt},
      {"", false, std::nullopt},
  };
  for (const auto& c : cases) EXPECT_EQ(redirect_target(c.location, c.over_tls), c.expected) << c.location;
}

}  // namespace
}  // namespace mpp
