#include <gmock/gmock.h>

#include <initializer_list>
#include <utility>

#include "config/config.h"
#include "config/policy_file.h"
#include "config/problem.h"

namespace mpp::config {
namespace {

using ::testing::HasSubstr;
using Advice = std::initializer_list<std::pair<const char*, const char*>>;

// Each text must load. With advice it has exactly one warning, and with "" it has none.
template <typename Review>
void expect_advice(Review review, const std::string& prefix, Advice cases) {
  for (const auto& [text, advice] : cases) {
    SCOPED_TRACE(text);
    const auto loaded = review(prefix + text);
    EXPECT_EQ(loaded.error(), "");
    if (!loaded) continue;
    EXPECT_EQ(loaded.warnings.size(), *advice ? 1U : 0U) << to_text(loaded.warnings);
    EXPECT_THAT(to_text(loaded.warnings), HasSubstr(advice));
  }
}

void expect_policy_advice(const std::string& prefix, Advice cases) {
  expect_advice([](const std::string& text) { return parse_policy("version: 1\n" + text, "f"); }, prefix,
                cases);
}

TEST(PolicyWarnings, OfConstraintsThatMeanLessThanTheySeem) {
  expect_policy_advice(
      "rules:\n- name: a\n  constraints:\n  - ",
      {
          {"hostname != x",
           "f:5:5: 'hostname != x': 'hostname' is read as the name of an attribute; write agent.hostname"},
          {"'@region != x'", "write agent.region"},
          {"any: [a exists, '@zone == x']", "write agent.zone"},
          {"node.hostname != x", "write agent.hostname"},
          {"slave_id != x", "write agent.id"},
          {"node.labels.rack == r1", "write rack"},
          {"cpus >= 4", "write total.cpus"},
          {"memory > 1024", "write total.mem"},
          {"gpus exists", "write total.gpus"},
          {"total.gpu < 1", "did you mean 'gpus'?"},
          {"total.mem >= 16", "write 16384"},
          {"spark.mesos.constraints=os:centos7", "write: os == centos7"},
          {"os=centos7;zone=a", "each test as an entry"},
          {"os != 'CentOS 7'", "write 'CentOS7'"},
          {"rack == r*", "compares plain text"},
          {"rack != r1|r2", "compares plain text"},
          {"rack != r[1-3]", "compares plain text"},
          {"rack != null", "write 'rack exists'"},
          {"agent.hostname != 'a,b'", "write 'in (a, b)'"},
          {"agent.hostname !~ web-*", "write .*"},
          {"agent.hostname !~ ^web", "the whole value"},
          {"rack =~ /r1/", "slashes"},
          {"kernel >= 4.10", "as the number 4.1"},
          {"team == '{user}'", "'{user}' is not filled in"},
          {"env == ${ENV}", "'${ENV}' is not filled in"},
          {"'\"hostname\" != x'", ""},
          {"zone in (a, b)", ""},
          {"disk == ssd", ""},
          {"gpu exists", ""},
          {"total.mem >= 65536", ""},
          {"rack =~ 'r[0-9]*|\\p{Greek}{2}'", ""},
      });
}

TEST(PolicyWarnings, OfARulesKeys) {
  expect_policy_advice("rules:\n- name: a\n  ",
                       {
                           {"role: null", "f:4:9: null is read as the text 'null'"},
                           {"role: None", "leave the key out"},
                           {"role: false", "a role named 'false'"},
                           {"role: 'x,y'", "comma included"},
                           {"role: spark-*", "no glob"},
                           {"role: 'u/${user}'", "'${user}' is not filled in"},
                           {"role: u/$USER", "'$USER' is not filled in"},
                           {"role: {'{user}': x}", "'{user}' is not filled in"},
                           {"role: {'a,b': x}", "one role"},
                           {"role: x\"", "this quote closes none"},
                           {"reject: true", "write the reason"},
                           {"message: 'Sorry, {user}'", "not filled in"},
                           {"match: {principal: null}", "the text 'null'"},
                           {"match: {principal: '{user}'}", "not filled in"},
                           {"match: {name: '^Spark.*'}", "as a glob"},
                           {"match: {name: 'spark-.*'}", "as a glob"},
                           {"match: {labels: {k: 'job-[0-9]'}}", "as a glob"},
                           {"match: {name: '{a,b}'}", "write a list"},
                           {"match:\n    user: a,b", "write a list"},
                           {"match: {user: '!root'}", "cannot negate"},
                           {"match: {name: {regex: 'spark*'}}", "write .*"},
                           {"match: {name: /prod/web}", "not with the id of an app"},
                           {"match: {certificate: CN=web}", "the name alone"},
                           {"match: {source: 10.1.2.3/8}", "write 10.1.2.3"},
                           {"match: {source: 0.0.0.0}", "0.0.0.0/0"},
                           {"match:\n    name:\n    - a\n      - b", "f:7:7: this entry is indented more"},
                           {"match: {name: [a\n    b]}", "a comma between them"},
                           {"match: {name: [job (a, b)]}", "splits this value"},
                           {"offers: {resources: [gpus]}", "a task needs cpus"},
                           {"container: {image: none}", "leave the key out"},
                           {"container: {containerizer: docker, user: '{user}'}", "not filled in"},
                           {"container: {allowed_images: nginx}", "add 'nginx:*'"},
                           {"container: {allowed_images: 'hub.example:5000'}", "'hub.example:5000/*'"},
                           {"container: {allowed_images: hub.example/team/}", "'hub.example/team/*'"},
                           {"container: {allowed_host_paths: /data/}", "'/data/*'"},
                           {"container: {allowed_host_paths: /home/$USER/*}", "not filled in"},
                           {"tasks: {set_env: {PATH: '$PATH:/opt'}}", "'$PATH' is not filled in"},
                           {"tasks: {set_env: {BY: '{{ user }}'}}", "knows only {user}"},
                           {"tasks: {set_labels: {by: '{framework}'}}", "knows only {user}"},
                           {"tasks: {set_labels: {site: “fra”}}", "smart quote"},
                           {"tasks: {require_labels: {owner: true}}", "write \"?*\""},
                           {"tasks: {max: {cpus: 0}}", "refuses every task"},
                           {"tasks: {max: {mem: 16}}", "write 16384"},
                           {"limits: {total: {cpus: 32, mem: 128}}", "write 131072"},
                           {"limits: {total: {mem: 68719476736}}", "not bytes"},
                           {"limits: {per_user: {cores: 8}}", "did you mean 'cpus'?"},
                           {"limits: {per_user: {max_tasks: 8}}", "write 'tasks'"},
                           {"role: 'null'", ""},
                           {"role: {'*': 'home/{user}'}", ""},
                           {"match: {name: [{regex: 'a|b\\d{2}$|c+'}, 'org.*', '[prod] *'], role: '*'}", ""},
                           {"container: {allowed_images: [nginx, 'nginx:*', 'a/b:1', none]}", ""},
                           {"tasks: {set_env: {A: '{\"by\": \"{user}\"}', B: 5$}}", ""},
                       });
}

TEST(PolicyWarnings, OfWhatATemplatePrintedAndOfOtherToolsNames) {
  expect_policy_advice(
      "guards:\n- name: g\n  ",
      {{"match: {principal: [ann bo]}", "is one principal"},
       {"match: {user: '[ann bo]'}", "is one user"},
       {"match: {principal: [u'ann']}", "take out the quotes"},
       {"match: {principal: \"['ann', 'bo']\"}", "print a list"},
       {"match: {principal: <no value>}", "a variable that is not set"},
       {"match: {name: undefined}", "a variable that is not set"},
       {"match: {principal: ''}", "matches only an empty 'principal'"},
       {"match: {principal: 'ann '}", "the space at its edge"},
       {"match: {name: [Spark shell], principal: ['Ann Lee', ann]}", ""},
       {"limits: {total: {requests.cpu: 4}}", "did you mean 'cpus'?"},
       {"limits: {total: {limits.memory: 4096}}", "did you mean 'mem'?"},
       {"limits: {total: {vcore: 4}}", "did you mean 'cpus'?"},
       {"limits: {total: {pods: 4}}", "write 'tasks' under 'limits'"},
       {"limits: {per_user: {MaxJobs: 4}}", "write 'tasks' under 'limits'"},
       {"tasks: {max: {max_completion_time: 3600}}", "write 'max_run_time' under 'tasks'"},
       {"limits: {total: {network_bandwidth: 4, timesten_licences: 1}}", ""},
       {"container: {allowed_host_paths: ['/data/a|/data/b']}", "takes no regular expression"}});
}

// Each row is a text that draws advice, and what its writer gets by following that advice.
TEST(PolicyWarnings, GiveAdviceThatLoadsWithoutAWarning) {
  const struct {
    const char *written, *advice, *followed;
  } cases[] = {
      {"match: {name: '^a.+'}", "{regex: ...}", "match: {name: {regex: 'a.+'}}"},
      {"match: {user: [ann bo]}", "[a, b]", "match: {user: [ann, bo]}"},
      {"container: {allowed_host_paths: ['/a|/b']}", "list the choices",
       "container: {allowed_host_paths: [/a, /b]}"},
      {"container: {allowed_images: [example.com/]}", "'example.com/*'",
       "container: {allowed_images: ['example.com/*']}"},
      {"limits: {per_user: {jobs: 4}}", "'tasks' under 'limits'", "limits: {per_user: {tasks: 4}}"},
      {"limits: {total: {mem: 16}}", "write 16384", "limits: {total: {mem: 16384}}"},
      {"tasks: {max: {walltime: 60}}", "'max_run_time' under 'tasks'", "tasks: {max_run_time: 60s}"},
      {"tasks: {require_labels: {owner: true}}", "\"?*\"", "tasks: {require_labels: {owner: \"?*\"}}"},
      {"constraints: [hostname != x]", "agent.hostname", "constraints: [agent.hostname != x]"},
      {"constraints: [rack != null]", "'rack exists'", "constraints: ['rack exists']"},
      {"constraints: [cpus >= 4]", "total.cpus", "constraints: [total.cpus >= 4]"},
      {"during: Mon 08:00-18:00 CET", "'timezone'", "during: Mon 08:00-18:00\ntimezone: Europe/Berlin"},
      {"match: {source: 10.0.0.1/8}", "write 10.0.0.1", "match: {source: 10.0.0.1}"},
  };
  const std::string prefix = "version: 1\nguards:\n- name: g\n  ";
  for (const auto& c : cases) {
    SCOPED_TRACE(c.written);
    const auto before = parse_policy(prefix + c.written, "f");
    EXPECT_THAT(before ? to_text(before.warnings) : before.error(), HasSubstr(c.advice));
    const auto after = parse_policy(prefix + c.followed, "f");
    EXPECT_EQ(after ? to_text(after.warnings) : after.error(), "");
  }
}

TEST(PolicyWarnings, OfGuardsPoolsAndQuotas) {
  expect_policy_advice(
      "", {
              {"quotas: {'{user}': {limit: {cpus: 8}}}", "per_user"},
              {"quotas: {'a,b': {limit: {cpus: 8}}}", "one role"},
              {"reservations: {name: r, role: 'u/{user}', each: agent}", "not filled in"},
              {"pools: {ip: {items: [10.0.0.1-10.0.0.9]}}", "list each item"},
              {"pools: {ip: {items: 10.0.0.0/28}}", "list each item"},
              {"pools: {seats: {items: 10}}", "write 'amount'"},
              {"timezone: Etc/GMT+1", "behind UTC"},
              {"accounting: {labels: ['team*']}", "list plain keys"},
              {"pools: {m: {amount: 9}}\nquotas: {x: {limit: {m: 2}}}", "the master knows no pool"},
              {"accounting: {labels: 'label:team'}", "list plain keys"},
              {"accounting: {labels: [team, example.com/app]}", ""},
              {"guards: {name: g, container: {denied_images: latest}}", "write '*:latest'"},
              {"guards: {name: g, container: {allowed_parameters: shm_size}}", "as in 'shm-size'"},
              {"guards: {name: g, match: {role: '*'}}", "default role alone"},
              {"guards: {name: g, except: {rule: r, task: /ops/node-exporter}}", "'node-exporter.ops'"},
              {"guards: {name: g, during: Mon-Fri 9:00-5:00}", "5 is 17"},
              {"guards: {name: g, during: [Mon-Fri, 08:00-18:00]}", "\"Mon-Fri 08:00-18:00\""},
              {"guards: {name: g, during: [Sat,Sun 08:00-12:00]}", "\"Sat,Sun 08:00-12:00\""},
              {"guards: {name: g, during: [Sat,Sun, Mon-Fri 18:00-08:00], match: {role: ['*']}}", ""},
              {"pools: {ip: {items: [10.0.0.1, gpu-0]}}", ""},
          });
}

TEST(ConfigWarnings, OfValuesThatMeanLessThanTheySeem) {
  expect_advice([](const std::string& text) { return parse_config(text, "f"); }, "",
                {
                    {"decision_log: stdout", "a file named 'stdout'"},
                    {"decision_log: false", "leave the key out"},
                    {"state_dir: null", "the text 'null'"},
                    {"state_dir: ~/state", "write it in full"},
                    {"state_dir: $STATE_DIRECTORY", "not filled in"},
                    {"master: {address: 'm:5050', ca_file: ca.pem}", "https://"},
                    {"admin: {address: '0.0.0.0:9055'}", "'token_file'"},
                    {"drivers: {dial_back: 10.1.2.3/16}", "whole network"},
                    {"master: {address: 'zk://u:$ecret{x}@z/mesos', ca_file: ca.pem}", ""},
                });
  EXPECT_EQ(parse_config("credentials_file: file:///etc/c", "/a/f")->credentials_file, "/etc/c");
}

TEST(ForeignConstraints, AreTranslatedInOneError) {
  const Advice cases = {
      {R"(["rack:LIKE:r[1-3]"])", "Marathon's spelling; write: rack =~ 'r[1-3]'"},
      {R"("hostname:UNLIKE:a{1,2}:b")", "agent.hostname !~ 'a{1,2}:b'"},
      {R"("@region:IS:eu")", "agent.region == eu"},
      {R"("rack:cluster:r1")", "rack == r1"},
      {R"("rack:CLUSTER:r1, @zone:UNLIKE:a|b")", "2 entries: rack == r1  and  agent.zone !~ 'a|b'"},
      {R"("hostname:UNIQUE,rack:LIKE:r1")", "keep it in the app's definition; write: rack =~ 'r1'"},
      {R"(["rack:GROUP_BY:3"])", "keep it in the app's definition"},
      {R"([rack LIKE r1])", "rack =~ 'r1'"},
      {R"("rack,LIKE,r1")", "rack =~ 'r1'"},
      {R"([["rack", "LIKE", "r[1-3]"]])", "rack =~ 'r[1-3]'"},
      {R"(["rack", "EQUALS", "r1"])", "rack == r1"},
      {R"([[hostname, MAX_PER, 2]])", "keep it in the app's definition"},
      {R"('[["rack", "LIKE", "r\\d"], ["os", "IS", "c7"]]')", R"(rack =~ 'r\d'  and  os == c7)"},
      {R"([{fieldName: hostname, operator: LIKE, value: a.*}])", "agent.hostname =~ 'a.*'"},
      {R"([{attribute: rack, operator: EQ, value: r1}])", "rack == r1"},
      {R"([{rack: "LIKE:r1"}])", "rack =~ 'r1'"},
      {R"("os:centos7;zone:a,b")", "Spark's spelling; write 2 entries: os == centos7  and  zone in (a, b)"},
      {R"([os:centos7;zone:a,b])", "os == centos7  and  zone in (a, b)"},
      {R"([zone:a,b, os:centos7])", "zone in (a, b)  and  os == centos7"},
      {R"("tachyon;ssd:")", "tachyon exists  and  ssd exists"},
      {R"("mode:cluster;os:Cent OS")", "mode == cluster  and  os == CentOS"},
      {R"([rack:LIKE:r[1-3]])", "rack =~ 'r[1-3]'"},
      {R"([@region:IS:eu])", "agent.region == eu"},
      {R"("cores:8")", "cores >= 8"},
      {R"(--conf spark.mesos.constraints="os:centos7")", "os == centos7"},
      {R"({os: centos7, zone: [a, b]})", "'os == centos7' and 'zone in (a, b)'"},
      {R"([gpu])", "'gpu exists'"},
  };
  for (const auto& [typed, meant] : cases) {
    const auto loaded =
        parse_policy(std::string("version: 1\nrules:\n- name: a\n  constraints: ") + typed, "f");
    EXPECT_EQ(loaded.problems.size(), 1U) << typed << ": " << loaded.error();
    EXPECT_THAT(loaded.error(), ::testing::AllOf(::testing::StartsWith("f:4:"), HasSubstr(meant))) << typed;
  }
}

}  // namespace
}  // namespace mpp::config
