#include "proxy/files/credentials.h"

#include <gmock/gmock.h>

namespace mpp {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(CredentialFiles, TakeMesossFormats) {
  const Credentials both = {{"a", "s 1"}, {"b", "s2"}};
  EXPECT_EQ(parse_credentials(
                "\xef\xbb\xbf{\"credentials\": [{\"principal\": \"a\", \"secret\": \"s\\u00201\"},\r\n"
                "{\"principal\": \"b\", \"secret\": \"s2\", \"note\": 1}]}",
                "f")
                .value,
            both);
  EXPECT_EQ(parse_credentials(R"({"principal": "a", "secret": "s"})", "f").value, (Credentials{{"a", "s"}}));
  EXPECT_EQ(parse_credentials("a s1\r\n\r\n# c s3\n b\ts2 ", "f").value,
            (Credentials{{"a", "s1"}, {"b", "s2"}}));
}

TEST(CredentialFiles, ErrorsNameTheFaultAndNoSecret) {
  const std::pair<const char*, const char*> cases[] = {
      {"", "f: it holds no credential"},
      {R"({"credentials": []})", "no credential"},
      {"hunter2", "f:1:1: a line must hold"},
      {"a hunter2 b", "f:1:1: a line must hold"},
      {"a: hunter2", "f:1:1: a line must hold"},
      {"hunter2 a\nhunter2 b", "f:2:1: an earlier line"},
      {"{\"principal\": \"a\",\n \"secret\": hunter2}", "f:2:12: not valid JSON"},
      {R"({"principal": "a", "secret": “hunter2”})", "smart quote"},
      {R"({"principal": "a", "secret": "hunter2",})", "no comma before"},
      {"// ours\n{\"secret\": \"hunter2\"}", "no comments"},
      {R"("secret": "hunter2")", "not valid JSON"},
      {R"({"principal": "a", "secrt": "hunter2"})", "needs a \"secret\""},
      {R"({"principal": "a", "secret": ""})", "needs a \"secret\""},
      {R"({"principal": "a", "secret": "x", "secret": "hunter2"})", "twice"},
      {R"({"credentials": [{"principal": "a", "secret": "x"}, {"principal": "a", "secret": "hunter2"}]})",
       "same principal"},
  };
  for (const auto& [text, error] : cases) {
    EXPECT_THAT(parse_credentials(text, "f").error(),
                ::testing::AllOf(HasSubstr(error), Not(HasSubstr("hunter"))))
        << text;
  }
}

}  // namespace
}  // namespace mpp
