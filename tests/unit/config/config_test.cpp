#include "config/config.h"

#include <gmock/gmock.h>

#include "config/units.h"

namespace mpp::config {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

TEST(ConfigFile, GivesEveryKeyItsValueWithPathsFromItsFolder) {
  const auto config = parse_config(R"(
master:
  address: [https://a:5050, "b:5050"]
  ca_file: ca.pem
  certificate_file: /abs/c.pem
  key_file: c.key
  operator_credential_file: op.json
  framework_credentials_file: up.json
listeners:
  - {name: default, address: "0.0.0.0:5055", advertise: "mesos.example:5055"}
  - {name: secure, address: "[::]:5056", tls: {certificate_file: p.pem, key_file: p.key, client_ca_file: ca.pem}}
admin: {address: "127.0.0.1:1", token_file: t, tls: {certificate_file: a.pem, key_file: a.key}, client_tls: {ca_file: x}}
credentials_file: f.json
drivers: {dial_back: 10.0.0.0/8, tls: {}}
failover_grace: 1h30m
absence_timeout: 2s
limits: {header_bytes: 8KiB, body_bytes: 1MB, nesting: 20, connections: 3, http2_streams: 4, http2_resets: 5,
         request_time: 6s, queued_calls: 7, queued_bytes: 8192, record_bytes: 1.5MiB}
high_availability: {zookeeper: "zk://z1,z2:2182/proxy", session_timeout: 4s}
state_dir: state
decision_log: log/d.jsonl
log_level: debug
)",
                                   "/etc/p/config.yaml");
  ASSERT_EQ(config.error(), "");
  const MasterConfig& master = config->master;
  EXPECT_EQ(master.address->text(), "https://a:5050,b:5050");
  EXPECT_THAT((std::vector{master.tls.ca_file, master.tls.certificate_file, master.tls.key_file,
                           master.operator_credential_file, master.framework_credentials_file,
                           config->listeners.at(1).tls->client_ca_file, config->admin.token_file,
                           config->admin.tls->key_file, config->admin.client_tls->ca_file,
                           config->credentials_file, config->state_dir, config->decision_log}),
              ::testing::ElementsAre("/etc/p/ca.pem", "/abs/c.pem", "/etc/p/c.key", "/etc/p/op.json",
                                     "/etc/p/up.json", "/etc/p/ca.pem", "/etc/p/t", "/etc/p/a.key",
                                     "/etc/p/x", "/etc/p/f.json", "/etc/p/state", "/etc/p/log/d.jsonl"));
  EXPECT_EQ(config->listeners.at(0).advertise, (HostPort{"mesos.example", 5055}));
  EXPECT_EQ(config->listeners.at(1).address, (HostPort{"::", 5056}));
  EXPECT_TRUE(config->drivers.tls && config->drivers.dial_back.at(0).contains("10.9.9.9"));
  EXPECT_EQ(config->failover_grace, std::chrono::minutes(90));
  EXPECT_EQ(config->absence_timeout, std::chrono::seconds(2));
  const Limits& limits = config->limits;
  EXPECT_THAT((std::vector{limits.header_bytes, limits.body_bytes, limits.nesting, limits.connections,
                           limits.http2_streams, limits.http2_resets, limits.queued_calls,
                           limits.queued_bytes, limits.record_bytes}),
              ::testing::ElementsAre(8192, 1 << 20, 20, 3, 4, 5, 7, 8192, 3 << 19));
  EXPECT_EQ(limits.request_time, std::chrono::seconds(6));
  EXPECT_EQ(config->high_availability->zookeeper.text(), "zk://z1:2181,z2:2182/proxy");
  EXPECT_EQ(config->high_availability->session_timeout, std::chrono::seconds(4));
  EXPECT_EQ(config->log_level, "debug");
}

TEST(ConfigFile, MayBeAllCommentsButIsOtherwiseStrict) {
  EXPECT_EQ(parse_config("# master:\n", "f")->listeners.at(0).address.text(), "127.0.0.1:5055");
  const std::pair<const char*, const char*> cases[] = {
      {"", "f:1:1: the file is empty"},
      {"listners: []", "f:1:1: unknown key 'listners'; did you mean 'listeners'?"},
      {"listeners: []", "at least one"},
      {"listeners: [{name: a, address: 'h:1'}, {name: a, address: 'h:2'}]", "already taken"},
      {"listeners: [{name: a, address: 'h:1'}, {name: b, address: 'h:1'}]", "has this address"},
      {"listeners: {address: 'h:1', advertise: '0.0.0.0:1'}", "can connect to"},
      {"listeners: {address: 'h:1', tls: {key_file: k}}", "'certificate_file' is missing"},
      {"master: {certificate_file: c}", "'key_file' is missing"},
      {"master: {framework_credentials_file: f}", "needs the top-level 'credentials_file'"},
      {"failover_grace: 24", "f:1:17: '24' is not a duration"},
      {"limits: {body_bytes: 64}", "at least 1KiB"},
      {"limits: {nesting: 1000}", "from 16 to 200"},
      {"high_availability: {zookeeper: 'zk://z'}", "a path of their own"},
      {"master: {address: 'zk://z/m'}\nhigh_availability: {zookeeper: 'zk://z:2181/m/'}",
       "a path of their own"},
      {"log_level: warn", "did you mean 'warning'?"},
  };
  for (const auto& [text, error] : cases) EXPECT_THAT(parse_config(text, "f").error(), HasSubstr(error));
}

TEST(MasterAddress, TakesEveryFormAndNeverShowsAPassword) {
  const std::pair<const char*, const char*> good[] = {
      {"m:5050", "m:5050"},
      {"HTTP://m:5050/", "m:5050"},
      {" https://[::1]:1 , 10.0.0.1:2", "https://[::1]:1,10.0.0.1:2"},
      {"zk://a:1,b/mesos/x/", "zk://a:1,b:2181/mesos/x"},
      {"zk://u:hunter/2@@a:1/m", "zk://a:1/m"},
  };
  for (const auto& [text, written] : good) EXPECT_EQ(std::get<0>(parse_master_address(text)).text(), written);
  EXPECT_EQ(std::get<0>(parse_master_address("zk://u:hunter/2@@a:1/m")).zookeeper.digest, "u:hunter/2@");

  for (const char* text : {"",
                           "m",
                           "m:",
                           ":1",
                           "m:0",
                           "m:65536",
                           "m:-1",
                           "m:1x",
                           "::1:5050",
                           "[m]:1",
                           "10.1:5050",
                           "a b:1",
                           "m:1,",
                           "m:1/master",
                           "mesos://m:1",
                           "m:1,zk://z/m",
                           "zk:///m",
                           "zk://z/a//b",
                           "zk://z/..",
                           "http://u:hunter2@m:1",
                           "zk://u:hunter2/m",
                           "zk://hunter2@z/m"}) {
    EXPECT_THAT(parse_master_address(text), ::testing::VariantWith<std::string>(Not(HasSubstr("hunter"))))
        << text;
  }
}

TEST(Units, AreReadStrictly) {
  const std::pair<const char*, long> durations[] = {
      {"0", 0},           {"250ms", 250},        {"1.5s", 1500},
      {"10secs", 10'000}, {"1h 30m", 5'400'000}, {"1weeks", 604'800'000}};
  for (const auto& [text, milliseconds] : durations)
    EXPECT_EQ(std::get<0>(parse_duration(text)).count(), milliseconds) << text;
  for (const char* text : {"", "5", "s", "-1s", "1M", "1h30", "1..5s", "99999d"})
    EXPECT_EQ(parse_duration(text).index(), 1U) << text;

  const std::pair<const char*, std::size_t> sizes[] = {
      {"010", 10}, {"64 KiB", 65536}, {"1mb", 1 << 20}, {"2G", 2UL << 30}};
  for (const auto& [text, bytes] : sizes) EXPECT_EQ(std::get<0>(parse_size(text)), bytes) << text;
  for (const char* text : {"", "KiB", "-1", "1,000", "1MB2", "9999GiB"})
    EXPECT_EQ(parse_size(text).index(), 1U) << text;
}

}  // namespace
}  // namespace mpp::config
