#include "proxy/scheduler/public_pages.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>

#include "policy/mesos/operator.pb.h"

namespace mpp {
namespace {

const ProxyAddress kProxyAddress{.hostname = "proxy", .ip = "192.0.2.1", .port = 5055};

TEST(PublicPage, ShowsOnlyListedFieldsWithTheProxyAsLeader) {
  const char* page = R"({"pid": "master@10.0.0.1:5050", "hostname": "m", "new_field": "secret",
      "leader_info": {"id": "i", "port": 5050, "new_field": "secret"}, "flags": {"acls": "secret"},
      "slaves": [{"id": "s", "resources": {"cpus": 8.0}, "unreserved_resources": {"cpus": 6.0},
                  "reserved_resources": {"secret": {"cpus": 2.0}}, "reserved_resources_full": {"secret": []},
                  "TASK_RUNNING": 3}],
      "frameworks": [{"name": "secret"}]})";
  EXPECT_EQ(
      public_page(page, kProxyAddress),
      R"({"pid":"master@192.0.2.1:5055","hostname":"proxy","leader_info":{"id":"i","port":5055},"flags":{},)"
      R"("slaves":[{"id":"s","resources":{"cpus":8.0},"reserved_resources":{},)"
      R"("unreserved_resources":{"cpus":8.0}}]})");
}

TEST(PublicPage, NeverHasAnEmptyListOfFrameworks) {
  const char* page = R"({"frameworks": [{"name": "secret"}], "slaves": [{"framework_ids": ["secret"]}]})";
  const std::string sentence = '"' + std::string(kAskAMaster) + '"';
  EXPECT_EQ(public_page(page, kProxyAddress), R"({"slaves":[{}]})");
  EXPECT_EQ(public_page(page, kProxyAddress, HiddenLists::kSentence),
            R"({"slaves":[{"framework_ids":)" + sentence + R"(}],"frameworks":)" + sentence + "}");
}

TEST(PageResponse, CallsOnlyANamedFunction) {
  EXPECT_EQ(page_response("{}", "slave_id=1").body, "{}");
  EXPECT_EQ(page_response("{}", "jsonp=jsonp_16f").body, "jsonp_16f({})");
  EXPECT_EQ(page_response("{}", "a=b&jsonp=angular.callbacks._0").body, "angular.callbacks._0({})");
  for (const char* query : {"jsonp=", "jsonp=1", "jsonp=alert(1)%3Bf", "jsonp=f%0A", "jsonp=%3Cscript%3E"}) {
    EXPECT_EQ(page_response("{}", query).status, 400) << query;
  }
}

TEST(PublicPage, IsNothingForWhatNoMasterSends) {
  const std::string deep = R"({"version":)" + std::string(100'000, '[') + std::string(100'000, ']') + "}";
  for (const std::string page : {"", "[]", R"({"slaves": 1})", R"({"slaves": [1]})", "{", deep.c_str()}) {
    EXPECT_EQ(public_page(page, kProxyAddress), std::nullopt);
  }
}

TEST(PublicResponse, SumsAgentsResourcesOverRoles) {
  mesos::OperatorResponse given;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(R"(type: GET_AGENTS
      get_frameworks { }
      get_agents { agents { agent_info { hostname: "h" id { value: "s" } } active: true version: "1"
        total_resources { name: "disk" type: SCALAR scalar { value: 6 } }
        total_resources { name: "disk" type: SCALAR scalar { value: 2 } role: "secret"
                          reservations { role: "secret" } disk { persistence { id: "secret" } } }
        allocated_resources { name: "disk" type: SCALAR scalar { value: 1 } allocation_info { role: "secret" } } } })",
                                                            &given));
  auto& agent = *given.mutable_get_agents()->mutable_agents(0);
  agent.GetReflection()->MutableUnknownFields(&agent)->AddLengthDelimited(11, "secret");

  const auto bytes = public_response(given.SerializeAsString(), kProxyAddress, wire::Encoding::kProtobuf);
  EXPECT_THAT(bytes.value(), testing::Not(testing::HasSubstr("secret")));
  mesos::OperatorResponse shown;
  ASSERT_TRUE(shown.ParseFromString(*bytes));
  EXPECT_FALSE(shown.has_get_frameworks());
  ASSERT_EQ(shown.get_agents().agents(0).total_resources_size(), 1);
  EXPECT_EQ(shown.get_agents().agents(0).total_resources(0).scalar().value(), 8);

  given.set_type(mesos::OperatorResponse::GET_FRAMEWORKS);
  EXPECT_EQ(public_response(given.SerializeAsString(), kProxyAddress, wire::Encoding::kJson), std::nullopt);
}

}  // namespace
}  // namespace mpp
