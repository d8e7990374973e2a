#include <gmock/gmock.h>

#include "policy/analysis/agent_text.h"
#include "policy/analysis/stranded_volumes.h"
#include "policy/analysis/survey.h"
#include "tests/unit/policy/analysis/warnings.h"
#include "tests/unit/policy/notation.h"
#include "tests/unit/policy/policies.h"

namespace mpp::testing {
namespace {

// Agent "one" is of class spark and holds the volume "db" of role "dev". Agent "two" is of class web.
class TwoAgents : public ::testing::Test {
 protected:
  TwoAgents() {
    auto& state = state_;
    for (const auto& [host, kind] : {std::pair{"one", "spark"}, {"two", "web"}}) {
      auto& agent = *state.mutable_get_agents()->add_agents();
      agent.set_active(true);
      agent.mutable_agent_info()->set_hostname(host);
      agent.mutable_agent_info()->mutable_id()->set_value(host);
      *agent.mutable_agent_info()->add_attributes() = *attribute_from_text("class", kind);
      *agent.mutable_agent_info()->add_attributes() = *attribute_from_text("vlan", "[10-20, 30-30]");
      *agent.mutable_total_resources() = resources(*host == 'o' ? "cpus:4 disk(dev+)[db]:64" : "cpus:2");
    }
    const auto info = proto<mesos::FrameworkInfo>("user: 'u' name: 'keeper' role: 'dev' id {value: 'F'}");
    *state.mutable_get_frameworks()->add_frameworks()->mutable_framework_info() = info;
    *records_["F"].mutable_asked()->mutable_framework_info() = info;
    view_.reset(state, Time());
  }

  std::vector<Warning> agent_warnings(const std::string& policy) {
    Survey survey(policy_of(policy), state_, Time());
    survey_agents(survey);
    return survey.warnings;
  }

  ClusterView::State state_;
  ClusterView view_;
  std::map<std::string, FrameworkRecord, std::less<>> records_;
};

TEST_F(TwoAgents, AVolumeIsStrandedOnlyByWhatTheNewPolicyTakesAway) {
  const struct {
    const char *before, *after, *cause;
  } cases[] = {
      {"", "rules: {name: r, role: spark}", "the framework would run in 'spark'"},
      {"", "rules: {name: r, role: dev/sub}", "would run in 'dev/sub'"},
      {"", "rules: {name: r, role: dev/sub, reveal: dev}", ""},
      {"", "rules: {name: r, role: spark}\nabandon_volumes: dev", ""},
      {"", "rules: {name: r, role: spark}\nabandon_volumes: spark", "would run in"},
      {"", "rules: {name: r, role: spark, mode: audit}", ""},
      {"", "rules: {name: r, role: spark, match: {name: other}}", ""},
      {"", "rules: {name: r, constraints: class == web}",
       "it fails 'class == web' on line 2: class is spark"},
      {"", "rules: {name: r, constraints: [class == spark, offer.cpus > 99]}", "it fails 'offer.cpus > 99'"},
      {"", "rules: {name: r, constraints: [class == spark, offer.cpus > 3]}", ""},
      {"", "guards: {name: g, constraints: class == web}", "it fails 'class == web'"},
      {"", "guards: {name: g, constraints: class == web, until: 2120-01-01}", ""},
      {"", "rules: {name: r, match: {name: other}, dedicated: class == spark}", "dedicated to rule 'r'"},
      {"", "rules: {name: r, dedicated: class == spark}", ""},
      {"", "rules: {name: r, offers: {resources: cpus}}", "would hide disk"},
      {"", "unmatched: reject", "would be rejected"},
      {"rules: {name: r, role: a}", "rules: {name: r, role: b}", ""},
      {"rules: {name: r, constraints: class == web}", "rules: {name: r, role: b}", ""},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.after);
    std::vector<StrandedVolumes> stranded;
    find_stranded_volumes(policy_of(c.before), policy_of(c.after), records_, view_, stranded).finish();
    EXPECT_EQ(stranded.size(), *c.cause ? 1U : 0U);
    if (stranded.empty()) continue;
    EXPECT_THAT(stranded[0].cause, ::testing::HasSubstr(c.cause));
    EXPECT_EQ(stranded_text(stranded),
              "framework 'keeper' would be cut off from volume 'db' on one of role 'dev' (" +
                  stranded[0].cause + "); if that is meant, add 'abandon_volumes: [dev]'");
  }
}

TEST_F(TwoAgents, AMistypedNameOrValueGetsTheNearestRealOne) {
  const std::pair<const char*, const char*> cases[] = {
      {"clas != web", "no agent has the attribute 'clas'; did you mean 'class'?"},
      {"class in (web, Spark)", "no agent has the value 'Spark' for 'class'; did you mean 'spark'?"},
      {"class != database", "they have spark, web"},
      {"hostname != one", "did you mean 'agent.hostname'?"},
      {"agent.zone != a", "fault domain"},
      {"total.cpsu < 9", "did you mean 'cpus'?"},
      {"vlan == 15", ""},
      {"maintenance missing", ""},
  };
  for (const auto& [constraint, warning] : cases) {
    SCOPED_TRACE(constraint);
    expect_warning(
        agent_warnings(std::string("rules:\n- name: r\n  match: {name: r}\n  constraints: ") + constraint),
        warning);
  }
}

TEST_F(TwoAgents, QuotasAndReservationsMustFit) {
  const std::pair<const char*, const char*> cases[] = {
      {"quotas: {a: {guarantee: {cpus: 4}}, b: {guarantee: {cpus: 2}, limit: {cpus: 99}}}", ""},
      {"quotas: {a: {guarantee: {cpus: 4}}, b: {guarantee: {cpus: 3}}}", "7 cpus, and the cluster has 6"},
      {"reservations: {name: k, role: k, count: 3, each: {cpus: 2}}", ""},
      {"reservations: {name: k, role: k, count: 2, each: {cpus: 3}}", "'k' cannot be placed"},
      {"reservations: {name: k, role: k, count: 2, each: agent}", "'k' cannot be placed"},
  };
  for (const auto& [text, warning] : cases) {
    SCOPED_TRACE(text);
    expect_warning(agent_warnings(text), warning);
  }
}

TEST_F(TwoAgents, EachRuleReachesItsAgentsAndTheRestAreNamed) {
  const auto policy = policy_of(
      "unmatched: reject\nrules:\n- {name: a, match: {name: a}, constraints: class == spark, dedicated: "
      "class == spark}\n"
      "- {name: b, constraints: class == spark}");
  Survey survey(policy, state_, Time());
  survey_agents(survey);
  const auto& rules = survey.out.rules();
  ASSERT_EQ(rules.size(), 2);
  EXPECT_EQ(std::pair(rules[0].agents(), rules[1].agents()), std::pair(1, 0));
  EXPECT_THAT(rules[0].resources(),
              ::testing::UnorderedElementsAre(::testing::Pair("cpus", 4), ::testing::Pair("disk", 64)));
  EXPECT_THAT(survey.out.unused_agents(), ::testing::ElementsAre("two"));
  ASSERT_EQ(survey.warnings.size(), 2U);
  EXPECT_EQ(survey.warnings[0].text, "rule 'b' reaches no agent");
  EXPECT_EQ(survey.warnings[1].text, "1 agent would be offered to no framework: two");
}

TEST_F(TwoAgents, ARunningFrameworkIsToldWhatWouldChange) {
  const auto policy = policy_of(
      "rules:\n- {name: a, match: {listener: x}}\n- {name: b, role: spark, constraints: class == web}");
  Survey survey(policy, state_, Time());
  survey_frameworks(survey, MasterAbilities::newest());
  EXPECT_THAT(survey.out.frameworks(0).changes(),
              ::testing::ElementsAre("role 'dev' becomes 'spark'", "it is offered 1 of 2 agents",
                                     "rule 'a' may match it first, depending on its connection"));
}

TEST_F(TwoAgents, APolicyIsRefusedForVolumesWhereItsRuleIsCertain) {
  const std::string closed = "unmatched: reject\nrules:\n";
  const char* const cut_off = "framework 'keeper' would be cut off from volume 'db'";
  const struct {
    std::string policy;
    const char *refusal, *warning;
  } cases[] = {
      {"rules: {name: a, role: spark}", cut_off, ""},
      {"rules: {name: a, role: spark}\nabandon_volumes: dev", "", ""},
      {"rules: [{name: a, match: {listener: x}}, {name: b, role: spark}]", "", cut_off},
      {closed + "- {name: a, match: {name: other}}", cut_off, ""},
      // It may be behind the proxy already, and ask for another role.
      {closed + "- {name: a, match: {role: test}, role: dev}", "", ""},
      {closed + "- {name: a, match: {role: test}, role: dev, constraints: class == web}", cut_off, ""},
      {closed + "- {name: a, match: {role: {regex: t.+}}, role: dev}", "", ""},
      {closed + "- {name: a, match: {role: {regex: 't[a-z]'}}, role: dev}", "", cut_off},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.policy);
    Survey survey(policy_of(c.policy), state_, Time());
    survey_volumes(survey);
    expect_warning(survey.errors, c.refusal);
    expect_warning(survey.warnings, c.warning);
  }
}

}  // namespace
}  // namespace mpp::testing
