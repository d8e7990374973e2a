#include "config/policy_file.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "config/cases_file.h"
#include "config/problem.h"
#include "config/yaml/expressions.h"
#include "tests/unit/policy/policies.h"

namespace mpp::config {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::policy_of;

struct Faulty {
  std::string text;
  const char* place;
  const char* words;
};

LoadedPolicy parse_unhashed(std::string_view text, const std::string& file) {
  return parse_policy(text, file);
}

// Each text has one fault, so a second problem would be noise.
template <typename Parse>
void expect_one_problem(Parse parse, const std::string& prefix, std::initializer_list<Faulty> cases) {
  for (const Faulty& c : cases) {
    SCOPED_TRACE(c.text.substr(0, 200));
    const auto loaded = parse(prefix + c.text, "f");
    EXPECT_FALSE(loaded);
    EXPECT_EQ(loaded.problems.size(), 1U) << loaded.error();
    EXPECT_THAT(loaded.error(), ::testing::StartsWith(std::string("f:") + c.place + ": "));
    EXPECT_THAT(loaded.error(), HasSubstr(c.words));
  }
}

// The texts start on line 4.
const std::string kOneRule = "version: 1\nrules:\n  - name: a\n";

TEST(PolicyFile, GivesEveryKeyItsValue) {
  const auto policy = policy_of(R"(unmatched: reject
rules:
  - name: a
    reject: Go away
    mode: audit
    constraints:
      - rack in (r1, r2)
      - any: [ssd exists, total.mem >= 65536]
    dedicated: class == spark
    reveal: ml
    container: {containerizer: docker, image: e/a, allowed_images: e/*, bridge_network: cni, user: "185"}
    offers: {resources: [cpus, mem], totals: true, whole_agent: False, first_pick: TRUE}
    pools: {matlab: {per_task: 0.5}, ip: {}}
pools:
  matlab: {amount: 010, reserved: {finance: 4}}
  ip: {items: [a, b, c, d], reserved: {edge: a, web: 2}}
quotas:
  spark: {guarantee: {cpus: 64}, limit: {cpus: 128.5}}
reservations:
  - {name: kafka, role: kafka, count: 3, each: {cpus: 4}, constraints: [ssd exists]}
  - {name: desk, role: trading, each: agent}
abandon_volumes: old
)");
  const Rule& rule = policy->rules.at(0);
  EXPECT_TRUE(policy->unmatched.reject && rule.audit);
  EXPECT_EQ(rule.reject, "Go away");
  EXPECT_EQ(std::pair(rule.place.line, rule.constraints.at(1).place.line), std::pair(4, 9));
  EXPECT_EQ(rule.constraints.at(1).text, "any: [ssd exists, total.mem >= 65536]");
  EXPECT_EQ(rule.dedicated.at(0).text, "class == spark");
  EXPECT_THAT(rule.reveal, ElementsAre("ml"));
  EXPECT_EQ(rule.container->ShortDebugString(),
            R"(containerizer: DOCKER image: "e/a" allowed_images: "e/*" bridge_network: "cni" user: "185")");
  EXPECT_THAT(rule.offers.resources, ElementsAre("cpus", "mem"));
  EXPECT_TRUE(rule.offers.totals && !rule.offers.whole_agent && rule.offers.first_pick);
  EXPECT_EQ(std::pair(rule.pools.at(0).per_task, rule.pools.at(1).per_task), std::pair(500L, 0L));
  EXPECT_EQ(policy->pools.at(0).capacity.amount, 10'000);
  EXPECT_EQ(policy->pools.at(0).reserved.at("finance").amount, 4000);
  EXPECT_THAT(policy->pools.at(1).reserved.at("edge").items, ElementsAre("a"));
  EXPECT_THAT(policy->pools.at(1).reserved.at("web").items, ElementsAre("b", "c"));
  EXPECT_EQ(policy->quotas.at(0).limit, (Amounts{{"cpus", 128'500}}));
  EXPECT_EQ(std::pair(policy->reservations.at(0).count, policy->reservations.at(1).count), std::pair(3, 1));
  EXPECT_TRUE(policy->reservations.at(1).each.empty());
  EXPECT_THAT(policy->abandon_volumes, ElementsAre("old"));
}

TEST(PolicyFile, KeepsValuesAsTyped) {
  for (const std::string value : {"no", "010", "1.10", "null", "NULL", "1e3", "it's", "a#b", "2024-01-02"}) {
    EXPECT_EQ(policy_of("rules:\n- name: " + value)->rules.at(0).name, value);
    EXPECT_EQ(policy_of("rules: {name: " + value + "}")->rules.at(0).name, value);
  }
  EXPECT_EQ(policy_of("rules:\n- name: a\n  role:\n    null: x")->rules.at(0).role.by_role.at("null"), "x");
}

TEST(PolicyFile, ReadsTheSameHoweverItIsSaved) {
  const std::string plain =
      "version: 1\nrules:\n  - name: a\n    reject: Don't, it’s “old”\n    constraints:\n      - rack in "
      "(r1, r2)\n";
  const auto with_line_ends = [&](const char* end) {
    std::string text;
    for (const char c : plain) text += c == '\n' ? end : std::string(1, c);
    return text;
  };
  std::string utf16 = "\xff\xfe";
  for (const char16_t c : std::u16string(
           u"version: 1\nrules: {name: a, reject: \"Don't, it’s “old”\", constraints: 'rack in (r1, r2)'}")) {
    utf16 += {static_cast<char>(c & 0xff), static_cast<char>(c >> 8)};
  }
  const std::string head = "version: 1\nrules:\n- name: a\n  constraints: rack in (r1, r2)\n";
  const std::string texts[] = {
      plain,
      "\xef\xbb\xbf" + plain,
      with_line_ends("\r\n"),
      with_line_ends("\r"),
      with_line_ends(" \t\n\n"),
      with_line_ends(" # \"caf\xe9 [\n\t# x\n"),
      "%YAML 1.2\n---\n" + plain + "...\n",
      plain + "---\n",
      utf16,
      head + "  reject: >\n    Don't,\n    it’s “old”\n",
      head + "  reject: 'Don''t,\n    it’s “old”'\n",
      head + "  reject: Don't, it’s\n    “old”\n",
      ("{\n\t\"version\":1,\n\t\"rules\": [{\"name\":\"a\", \"reject\": \"Don't, it’s "
       "“old”\",\n\t\t\"constraints\": [\"rack in (r1, r2)\"]}]\n}"),
      ("version: '1'\nrules:\n- &base {name: z, reject: &r \"Don't, it’s “old”\", constraints: &c ['rack in "
       "(r1, r2)']}\n"
       "- {name: y, reject: *r, constraints: *c}\n- <<: *base\n  name: a\n"),
  };
  for (const std::string& text : texts) {
    SCOPED_TRACE(text);
    const LoadedPolicy policy = parse_policy(text, "f");
    EXPECT_EQ(policy.error(), "");
    if (!policy) continue;
    const Rule& rule = (*policy)->rules.back();
    EXPECT_EQ(rule.name + '|' + rule.reject.value_or("") + '|' + rule.constraints.at(0).text,
              "a|Don't, it’s “old”|rack in (r1, r2)");
  }
}

TEST(PolicyFile, NamesTheSlipsOfYaml) {
  expect_one_problem(
      parse_unhashed, kOneRule,
      {
          {"\trole: x", "4:1", "a tab"},
          {"    constraints:\n      - a exists\n      \t- b exists", "6:7", "a tab"},
          {"    role: “x”", "4:11", "smart quote"},
          {"    role: ‘x’", "4:11", "smart quote"},
          {"    role: \"x”\n    reject: y", "4:11", "smart quote"},
          {"    role:\xc2\xa0x", "4:10", "no-break space"},
          {"    reject: \"x\n    role: y\n", "4:13", "unclosed quote"},
          {"    reject: \"x\n  - name: \"b\"\n", "4:13", "unclosed quote"},
          {"    reject: 'x\n", "4:13", "unclosed quote"},
          {"    match: {name: \"x, user: \"y\"}", "4:19", "unclosed quote"},
          {"---\nversion: 1", "4:1", "second document"},
          {"    constraints: [rack in (r1, r2)]", "4:19", "at its comma; quote it: \"rack in (r1, r2)\""},
          {"    constraints: [a exists, b == \"x,y\"]", "4:29", "at its comma; quote it: 'b == \"x,y\"'"},
          {"    constraints: [os =~ \"c-[78]\"]", "4:19", "quote it: 'os =~ \"c-[78]\"'"},
          {"    constraints:\n      - \"a b\" exists", "5:9", "quote it: '\"a b\" exists'"},
          {"    constraints:\n      - a == \"x # y\"", "5:9", "comment"},
          {"    constraints:\n      - !gpu", "5:9", "quote it"},
          {"    constraints:\n      - rack: r1", "5:9", "'rack == r1'"},
          {"  - {name: b, reject: Retired, use Metronome}", "4:32", "splits a value at a comma"},
          {"    match: {name: a*, b*}", "4:23", "splits a value at a comma"},
          {"    match:\n      name: a*, b*", "5:13", "write [a*, b*]"},
          {"    constraints:\n      - a exists\n        - b exists", "6:9", "indented more"},
          {"    constraints:\n      a exists\n      b exists", "6:7", "need '- '"},
          {"  - {name: b, match: {name: x}\n  - name: c\n    constraints:\n      - a in (b, c)", "4:5",
           "'{' is not closed"},
          {"    match: {name: x\n    role: y\n    reject: a (b, c)", "4:12", "'{' is not closed"},
          {"    match: {name: [a, b}\n    role: y", "4:19", "'[' is not closed"},
          {"    match: {name: x}}\n    role: y", "4:21", "closes nothing"},
          {"    match: {name: x},\n    role: y", "4:21", "a comma stands only"},
          {"    match: {name: x\n            user: y}", "4:19", "a comma or a closing bracket"},
          {"guards:\n  -name: b\n    mode: audit", "5:3", "after the dash"},
          {"    match {name: a,\n           user: b}", "4:11", "a colon and a space"},
          {"    role x\n    reject: y", "4:5", "needs a colon"},
          {"    role:x\n    reject: y", "4:5", "space is missing after the colon of 'role:'"},
          {"    match:\n      name x\n      user: y", "5:7", "needs a colon"},
          {"  - name b\n    role: y", "4:5", "needs a colon"},
          {"    reject: 3.5\"\n   role: x", "5:4", "indentation"},
          {"    constraints: [@region != x]", "4:19", "agent.region"},
          {"    role: {{ team }}", "4:11", "a template"},
          {"    []: ] #", "4:9", "closes nothing"},
          {"```", "4:1", "code fence"},
          {"    match: {name:job}", "4:13", "space is missing"},
          {"    match:\n      name: [abc]*", "5:13", "quote it: \"[abc]*\""},
          {"    match:\n    role: x", "4:5", "'match' has no value"},
          {"    match: {role: *}", "4:19", "quote it: \"*\""},
          {"    role: {*: x}", "4:12", "quote it: \"*\""},
          {"    match:\n      name: *-prod", "5:13", "quote it: \"*-prod\""},
          {"    role: {user}", "4:11", "quote it: \"{user}\""},
          {"    role: {user}/x", "4:11", "quote it: \"{user}/x\""},
          {"  - {name: b, role: t-{user}}", "4:21", "quote it: \"t-{user}\""},
          {"    match: {name: {regex: \"\\d+\"}}", "4:30", "single quotes"},
          {"    match: {name: {regex: \"\\bx\"}}", "4:27", "single quotes"},
          {"    reveal: [a, b\n    role: x", "4:13", "'[' is not closed"},
          {"    reject: Retired: use Metronome", "4:20", "needs quotes"},
          {"   role: x", "4:4", "indentation"},
          {"    name: b", "4:5", "repeated key 'name'; the first is on line 3"},
          {"    reject: caf\xe9", "4:13", "not UTF-8"},
          {"\x04    role: x", "4:1", "control character"},
      });
}

TEST(PolicyFile, TakesValidYamlThatLooksLikeASlip) {
  const std::pair<const char*, const char*> cases[] = {
      {"no disks under 3.5\"", "no disks under 3.5\""},
      {"the '90s # a comment", "the '90s"},
      {"say \"no # a comment", "say \"no"},
      {"“Legacy” jobs are gone", "“Legacy” jobs are gone"},
      {"– ask\xc2\xa0us", "– ask\xc2\xa0us"},
      {"retired\n      today", "retired today"},
      {"retired\n      - ask us", "retired - ask us"},
      {"ask\n      \"the team\n      [or, us", "ask \"the team [or, us"},
      {"'gone.\n      Note: ask\n      - us'", "gone. Note: ask - us"},
      {"\n      \task us", "ask us"},
      {"!!str 404", "404"},
      {"|\n      \"ask\n      {us", "\"ask\n{us"},
  };
  for (const auto& [typed, meant] : cases) {
    const auto loaded = parse_policy(kOneRule + "    reject: " + typed + "\n    mode: audit\n", "f");
    ASSERT_EQ(loaded.error(), "") << typed;
    EXPECT_EQ((*loaded)->rules.at(0).reject, meant);
    EXPECT_EQ(to_text(loaded.warnings), "") << typed;
  }
  const auto policy =
      policy_of("rules: [{name: a, reject: disks of 3.5\", match: {name: [job-?, ?*]}}]\n? x-why\n: so?");
  EXPECT_EQ(policy->rules.at(0).match.name.at(0).text() + policy->rules.at(0).match.name.at(1).text(),
            "job-??*");
}

TEST(PolicyFile, CompilesARegularExpressionOnceAndBoundsThemAll) {
  const auto policy = policy_of("rules: [{name: a, constraints: &c a =~ x.*}, {name: b, constraints: *c}]");
  EXPECT_EQ(policy->rules.at(0).constraints.at(0).any.at(0).regex,
            policy->rules.at(1).constraints.at(0).any.at(0).regex);

  Expressions expressions(1000);
  EXPECT_EQ(expressions.condition("a =~ x{600}").index(), 0U);
  EXPECT_EQ(expressions.regex("y{600}").index(), 0U);
  EXPECT_THAT(expressions.regex("z"), ::testing::VariantWith<std::string>(HasSubstr("1000 instructions")));
  EXPECT_EQ(expressions.condition("b =~ z").index(), 1U);
  EXPECT_EQ(expressions.condition("a =~ x{600}").index(), 0U);
}

TEST(PolicyFile, IsBoundedAndNeverEmpty) {
  std::string laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n";
  for (int level = 1; level < 9; ++level) {
    laughs += "a" + std::to_string(level) + ": &a" + std::to_string(level) + " [x";
    for (int copy = 0; copy < 10; ++copy) laughs += ", *a" + std::to_string(level - 1);
    laughs += "]\n";
  }
  expect_one_problem(parse_unhashed, "",
                     {
                         {"", "1:1", "empty"},
                         {"\xef\xbb\xbf\r\n", "1:1", "empty"},
                         {"# version: 1\n", "1:1", "empty"},
                         {",", "1:1", "stray"},
                         {"rules: []", "1:1", "'version' is missing"},
                         {"version: 2", "1:10", "must be 1"},
                         {"- version: 1", "1:1", "not a list"},
                         {"rules: &a [*a]", "1:12", "its own anchor"},
                         {std::string(40, '[') + std::string(40, ']'), "1:33", "nested more than 32"},
                         {laughs, "7:13", "more than 2000000 values"},
                     });
}

TEST(PolicyFile, AnyTextGivesAPolicyOrALocatedProblem) {
  const std::vector<std::string> pieces = {
      "\n", "\n    ", "\n      ", " ",  "\t", "- ", ": ",   ":",     ",",      "[",   "]",
      "{",  "}",      "(",        ")",  "\"", "'",  "\\",   "#",     "*a",     "&a ", "!",
      "|",  "?",      "---",      "<<", "“",  "x",  "role", "match", "{user}", "null"};
  EXPECT_TRUE(rc::check([&] {
    for (int round = 0; round < 20; ++round) {
      std::string text = kOneRule + "    ";
      for (const auto& piece :
           *rc::gen::resize(20, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces))))
        text += piece;
      const LoadedPolicy loaded = parse_policy(text, "f");
      RC_ASSERT(loaded.value.has_value() == loaded.problems.empty());
      for (const Problem& problem : loaded.problems) RC_ASSERT(problem.line > 0 && problem.column > 0);
    }
  }));
}

TEST(PolicyFile, RefusesWhatCannotWork) {
  expect_one_problem(
      parse_unhashed, kOneRule,
      {
          {"    constrants: []", "4:5", "unknown key 'constrants'; did you mean 'constraints'?"},
          {"  - nmae: b", "4:5", "did you mean 'name'?"},
          {"  - name: a", "4:11", "already taken"},
          {"    mode: audti", "4:11", "did you mean 'audit'?"},
          {"    reject: false", "4:13", "leave it out"},
          {"    role: a b", "4:11", "invalid role 'a b'"},
          {"    role: u/{usr}", "4:11", "did you mean '{user}'?"},
          {"    role: {dev/*: x}", "4:12", "not a glob"},
          {"    match: {role: a//b}", "4:19", "invalid role"},
          {"    match: {name: []}", "4:19", "at least one"},
          {"    match: {source: 10.0.0.0/33}", "4:21", "from 0 to 32"},
          {"    match: {source: office}", "4:21", "not an IP address"},
          {"    match: {user: {regex: '('}}", "4:27", "regular expression"},
          {"    constraints: [{any: []}]", "4:25", "at least one"},
          {"    dedicated: offer.cpus > 1", "4:16", "total.NAME"},
          {"    container: {allowed_images: []}", "4:33", "at least one"},
          {"    container: {image: b/x, allowed_images: a/*}", "4:24", "own allowed_images"},
          {"    container: {containerizer: mesos, user: 185}", "4:45", "a user's name"},
          {"    offers: {totals: yes}", "4:22", "true or false"},
          {"    offers: {resources: [cpu]}", "4:26", "did you mean 'cpus'?"},
          {"    pools: {matlb: {}}\npools: {matlab: {amount: 1}}", "4:13", "did you mean 'matlab'?"},
          {"    pools: {ip: {per_task: 0.5}}\npools: {ip: {items: a}}", "4:28", "whole number"},
          {"pools: {p: {amount: 1, items: a}}", "4:9", "either"},
          {"pools: {p: {amount: 1,000}}", "4:23", "comma"},
          {"pools: {p: {amount: -1}}", "4:21", "from 0"},
          {"pools: {p: {amount: 0.0001}}", "4:21", "three decimals"},
          {"pools: {cpus: {amount: 1}}", "4:9", "resource of agents"},
          {"pools: {a-b: {amount: 1}, A_b: {amount: 1}}", "4:27", "same environment variable"},
          {"pools: {p: {items: [a, a]}}", "4:24", "repeated item"},
          {"pools: {p: {amount: 3, reserved: {a: 2, b: 2}}}", "4:34", "more is reserved"},
          {"pools: {p: {items: [a, b], reserved: {r: a, s: a}}}", "4:48", "reserved twice"},
          {"quotas: {'*': {limit: {cpus: 1}}}", "4:10", "default role"},
          {"quotas: {a: {limit: {mem: 4GB}}}", "4:27", "in MB"},
          {"quotas: {a: {guarantee: {cpus: 2}, limit: {cpus: 1}}}", "4:43", "below its guarantee"},
          {"reservations: {name: r, role: r, each: {}}", "4:40", "above 0"},
          {"reservations: {name: r, role: r, each: agent, count: 1.5}", "4:54", "whole number"},
      });
}

TEST(PolicyFile, ReportsEveryProblemInTheOrderOfTheFile) {
  const auto loaded =
      parse_policy(kOneRule + "    role: a b\n    constraints: [a in (b, c)]\npools: {p: {}}\nfoo: 1\n", "f");
  std::vector<int> lines;
  for (const Problem& problem : loaded.problems) lines.push_back(problem.line);
  EXPECT_THAT(lines, ElementsAre(4, 5, 6, 7));
  EXPECT_EQ(load_policy("/no/such.yaml").error(), "/no/such.yaml: cannot read it: No such file or directory");
}

TEST(CasesFile, ReadsSwitchesAsAPolicyDoesAndAttributesAsAnAgentDoes) {
  const auto loaded = parse_cases(
      "agents: {hostname: a, attributes: \"os:Cent OS\\nlevel:1.10; rack:r1\"}\n"
      "cases: {name: c, framework: {name: f}, launch: {}, expect: {rejected: False, refused: 'TRUE'}}",
      "f");
  ASSERT_EQ(loaded.error(), "");
  const Case& test = loaded->at(0);
  EXPECT_THAT(test.expectations.at(0).values, ElementsAre("false"));
  EXPECT_THAT(test.expectations.at(1).values, ElementsAre("true"));
  std::vector<std::string> attributes;
  for (const auto& one : test.scenario.agents.at(0).attributes())
    attributes.push_back(one.name() + '=' + attribute_text(one));
  EXPECT_THAT(attributes, ElementsAre("os=CentOS", "level=1.1", " rack=r1"));
  EXPECT_THAT(to_text(loaded.warnings), HasSubstr("keeps the space in the name ' rack'"));
}

TEST(CasesFile, RefusesACaseThatCouldNotFailOrIsMistyped) {
  expect_one_problem(
      parse_cases, "agents: {hostname: web1}\ncases:\n- name: c\n  framework: {name: f}\n",
      {
          {"", "3:3", "'expect' is missing"},
          {"  expect: {rejected: no}", "5:22", "true or false"},
          {"  expect: {refused: 'off'}\n  launch: {}", "5:21", "true or false"},
          {"  expect: {rule: a}\n  agents: {hostname: a, attributes: 'os:{a,b}'}", "6:37",
           "an agent starts with"},
          {"  expect: {rule: a}\n  agents: {hostname: a, attributes: {rack: 'r[1]'}}", "6:44",
           "an agent starts with"},
          {"  expect: {rule: a}\n  agents: {hostname: a, attributes: 'os:c(7'}", "6:37",
           "an agent starts with"},
          {"  expect: {}", "5:11", "expects nothing"},
          {"  expect: {offers: [wbe1]}", "5:21", "did you mean 'web1'?"},
          {"  expect: {container: {image: a}}", "5:31", "needs a 'launch'"},
          {"  expect: {rule: a}\n  launch: {container: {type: DOCKER, docker: {imgae: a}}}", "6:47",
           "did you mean 'image'?"},
          {"  expect: {rule: a}\n  launch: {resources: {mem: 1GB}}", "6:29", "'mem:1GB' is not of the form"},
      });
}

}  // namespace
}  // namespace mpp::config
