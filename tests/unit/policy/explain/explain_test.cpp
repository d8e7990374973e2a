#include "policy/explain/explain.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "tests/unit/policy/protocol/rig.h"

namespace mpp::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// The policy's text starts in line 2.
struct Inquiry : Rig {
  explicit Inquiry(const std::string& policy) : Rig(policy) { recent.set_policy(governor->policy(), now); }

  void report(const Finding& finding) override { recent.note(finding, now); }
  void add_agents() {
    add_agent("a", "appclass:spark rack:r1 level:1");
    add_agent("b", "appclass:spark rack:r1 level:3");
    add_agent("c", "appclass:web rack:east level:3", "cpus:16");
  }
  report::Explanations ask(const std::string& name) {
    report::Explanations found;
    explain({*governor, recent, upkeep, true, "the master answered 401", now}, nullptr, name, found).finish();
    return found;
  }
  report::Explanation about(const std::string& name) {
    const report::Explanations found = ask(name);
    if (found.matches() != 1) throw std::out_of_range("not exactly one framework: " + name);
    return found.explanations(0);
  }

  RecentFindings recent;
  UpkeepStatus upkeep;
};

std::vector<std::string> steps(const report::Explanation& explanation) {
  std::vector<std::string> rows;
  for (const auto& step : explanation.funnel()) {
    rows.push_back(step.kind() + ":" + std::to_string(step.line()) + " " +
                   (step.has_alone() ? std::to_string(step.alone()) + "/" : "") +
                   std::to_string(step.together()));
  }
  return rows;
}

std::vector<std::string> remedies(const report::Explanation& explanation) {
  std::vector<std::string> rows;
  for (const auto& remedy : explanation.remedies())
    rows.push_back(remedy.text() + " = " + std::to_string(remedy.agents()));
  return rows;
}

TEST(Explain, CountsEachConstraintAloneAndTogether) {
  Inquiry rig("rules:\n- name: r\n  constraints:\n  - appclass == spark\n  - level >= 2\n  - rack == east\n");
  rig.add_agents();
  Tenant job(rig, "job");
  const auto found = rig.about("job");
  EXPECT_THAT(steps(found), ElementsAre("constraint:5 2/2", "constraint:6 2/1", "constraint:7 1/0"));
  EXPECT_EQ(found.verdict(),
            "No agent passes line 7 (rack == east) together with the constraints before it.");
}

TEST(Explain, FindsTheSmallestChange) {
  const struct {
    const char* constraints;
    std::vector<std::string> remedies;
  } cases[] = {
      {"appclass == spark", {}},
      {"appclas == spark", {"change 'appclas' to 'appclass' in line 2 (appclas == spark) = 2"}},
      {"appclass == sprak", {"change 'sprak' to 'spark' in line 2 (appclass == sprak) = 2"}},
      {"appclass == database", {"also allow 'spark' in line 2 (appclass == database) = 2"}},
      {"level > 3", {"relax the bound to >= 3 in line 2 (level > 3) = 2"}},
      {"level < 1", {"relax the bound to <= 1 in line 2 (level < 1) = 1"}},
      {"total.cpus >= 32", {"relax the bound to >= 16 in line 2 (total.cpus >= 32) = 1"}},
      {"offer.cpus >= 32", {"relax the bound to >= 16 in line 2 (offer.cpus >= 32) = 1"}},
      {"offer.cpus < 2", {"relax the bound to <= 8 in line 2 (offer.cpus < 2) = 2"}},
      {"gpu exists", {"remove line 2 (gpu exists) = 3"}},
      {"rack missing", {"remove line 2 (rack missing) = 3"}},
      {"levl == 3, appclas == web",
       {"change 'levl' to 'level' in line 2 (levl == 3), and change 'appclas' to 'appclass' in line 2 "
        "(appclas == web) = 1"}},
      {"appclass == web, level == 1",
       {"also allow 'spark' in line 2 (appclass == web) = 1", "also allow '3' in line 2 (level == 1) = 1"}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.constraints);
    Inquiry rig(std::string("rules: [{name: r, constraints: [") + c.constraints + "]}]");
    rig.add_agents();
    Tenant job(rig, "job");
    EXPECT_EQ(remedies(rig.about("job")), c.remedies);
  }
}

TEST(Explain, NeverProposesAgentsThatAreDedicatedToOthers) {
  Inquiry rig(
      "rules:\n- {name: spark, match: {name: spark}, dedicated: [appclass == spark]}\n"
      "- {name: rest, constraints: [level < 2]}\n");
  rig.add_agents();
  Tenant job(rig, "job");
  const auto found = rig.about("job");
  EXPECT_THAT(steps(found), ElementsAre("constraint:4 1/1", "dedicated:3 0"));
  EXPECT_EQ(found.verdict(), "Every agent that passes the other tests is dedicated to rule 'spark'.");
  EXPECT_THAT(remedies(found), ElementsAre("narrow `dedicated` of rule 'spark' in line 3 = 1",
                                           "relax the bound to <= 3 in line 4 (level < 2) = 1"));
}

TEST(Explain, NamesWhatTheMasterKeepsBack) {
  Inquiry rig("rules: [{name: r, role: eng/web}]");
  rig.add_agent("gpu", "", "cpus:8 gpus:1");
  rig.add_agent("theirs", "", "cpus(ads):8");
  rig.add_agent("ancestors", "", "cpus(eng):8");
  rig.add_agent("full");
  *rig.cluster.mutable_get_agents()->mutable_agents(3)->mutable_allocated_resources() = resources("cpus:8");
  rig.add_agent("drained");
  rig.cluster.mutable_get_agents()->mutable_agents(4)->set_deactivated(true);
  rig.snapshot();
  Tenant job(rig, "job");
  EXPECT_THAT(steps(rig.about("job")), ElementsAre("inactive:0 4", "gpus:0 3", "reserved:0 2", "busy:0 1"));
}

TEST(Explain, WithoutTheViewSaysSoAndBlamesWhatDroppedOffers) {
  Inquiry rig("rules: [{name: r, constraints: [rack == r9]}]");
  Tenant job(rig, "job");
  job.offer("a");
  job.offer("b");
  const auto found = rig.about("job");
  EXPECT_FALSE(found.has_agents());
  EXPECT_FALSE(found.funnel(0).has_together());
  EXPECT_EQ(found.verdict(), "Its offers are being dropped, most of them for line 2 (rack == r9).");
  EXPECT_THAT(to_text(rig.ask("job")), HasSubstr("Agents cannot be counted"));
  EXPECT_THAT(to_text(rig.ask("job")), HasSubstr("the master answered 401"));
  EXPECT_EQ(found.drops(0).offers(), 2);
}

TEST(Explain, BlamesTheQuotaOfAnAncestorOnlyAtItsLimit) {
  Inquiry rig("rules: [{name: r, role: eng/web}]");
  rig.add_agents();
  Tenant job(rig, "job");
  rig.upkeep.quotas["ads"] = {.limit = {{"cpus", 0}}};
  rig.upkeep.quotas["eng"] = {.limit = {{"cpus", 4000}, {"gpus", 0}}, .consumed = {{"cpus", 3999}}};
  EXPECT_THAT(rig.about("job").verdict(), HasSubstr("may be offered 3 of 3 agents"));
  rig.upkeep.quotas["eng"].consumed["cpus"] = 4000;
  EXPECT_EQ(rig.about("job").verdict(), "Role 'eng' has reached its quota limit of 4 cpus.");
}

TEST(Explain, AnAuditedRuleShowsItsCountsAndBlamesNothing) {
  Inquiry rig("rules: [{name: r, mode: audit, constraints: [rack == r9]}]");
  rig.add_agents();
  Tenant job(rig, "job");
  EXPECT_THAT(steps(rig.about("job").audited(0)), ElementsAre("constraint:2 0/0"));
  EXPECT_EQ(rig.about("job").usable_agents(), 3);
}

TEST(Explain, AnAuditedRuleTellsOfTheRoleOrTheRejectionToCome) {
  for (const auto& [key, told] : {std::pair{"role: spark", "Role '*' would become 'spark'."},
                                  {"reject: Retired", "It would be rejected: Retired"}}) {
    Inquiry rig(std::string("rules: [{name: r, mode: audit, ") + key + "}]");
    Tenant job(rig, "job");
    EXPECT_THAT(to_text(rig.ask("job")), HasSubstr(told));
  }
}

// For each policy, a tenant holds 3 CPUs and a share of the pool, and "job" is explained.
TEST(Explain, APreviewSaysWhatExplainSaysOnceTheEntriesAreEnforced) {
  const std::vector<std::string> rule_keys = {
      "constraints: [rack == r1]",  "constraints: [level > 5]",      "reject: Retired",
      "limits: {total: {cpus: 2}}", "limits: {per_user: {cpus: 9}}", "pools: {p: {per_task: 2}}",
      "pools: {p: {per_task: 1}}",  "tasks: {max: {cpus: 4}}",       "role: x"};
  const std::vector<std::string> guard_keys = {"constraints: [level >= 2]", "constraints: [rack == none]",
                                               "limits: {total: {cpus: 3}}",
                                               "match: {rule: first}, constraints: [appclass == web]",
                                               "match: {rule: second}, limits: {per_role: {tasks: 1}}"};
  EXPECT_TRUE(rc::check([&] {
    const std::string match = *rc::gen::element<std::string>("", "match: {name: nobody}, ");
    const std::string first = *rc::gen::elementOf(rule_keys), second = *rc::gen::elementOf(rule_keys);
    const std::string guard = *rc::gen::elementOf(guard_keys);
    const auto policy = [&](const std::string& mode) {
      return "pools: {p: {amount: 2}}\nrules:\n- {name: first, " + mode + match + first +
             "}\n- {name: second, " + mode + second + "}\nguards: [{name: g, " + mode + guard + "}]";
    };
    Inquiry rig(policy("mode: audit, "));
    rig.add_agents();
    Tenant holder(rig, "holder");
    RC_ASSERT(holder.launch(*holder.offer("a", "cpus:8 mem:64"), "t", "cpus:3 mem:32").has_value());
    Tenant job(rig, "job");
    const report::Explanation preview = rig.about("job").audited(0);

    rig.governor->set_policy(policy_of(policy("")), rig.now);
    job.own_calls();  // a preview goes by the new role, which counts once the master has taken it
    const report::Explanation real = rig.about("job");
    RC_ASSERT((preview.framework().state() == "rejected") == (real.framework().state() == "barred"));
    if (preview.framework().state() == "rejected") return;
    // An empty pool is in the preview's verdict, and not among its counts of agents.
    RC_ASSERT(preview.usable_agents() == real.usable_agents() || real.verdict().starts_with("Pool"));
    const bool blocked = real.verdict().find("may be offered") == std::string::npos;
    RC_ASSERT((preview.verdict().find("It would get no offers") != std::string::npos) == blocked);
    // Who uses a pool is known only once the rule draws on it.
    const std::string cause = real.verdict().substr(0, real.verdict().find(" In use:"));
    if (blocked) RC_ASSERT(preview.verdict().find(cause) != std::string::npos);
  }));
}

TEST(Explain, APreviewOfANewRoleGoesByThatRolesAgentsAndLimits) {
  const auto preview = [](const std::string& more) {
    Inquiry rig("rules: [{name: r, mode: audit, match: {name: job}, role: x}]\n" + more);
    rig.add_agent("a");
    rig.add_agent("b", "", "cpus(x):8");
    Tenant holder(rig, "holder", "role: 'x'"), job(rig, "job");
    EXPECT_TRUE(holder.launch(*holder.offer("a"), "t", "cpus:2"));
    EXPECT_EQ(rig.about("job").usable_agents(), 1);
    return rig.about("job").audited(0).verdict();
  };
  EXPECT_THAT(preview(""), HasSubstr("It would be offered 2 of 2 agents."));
  EXPECT_THAT(preview("guards: {name: g, match: {role: x}, limits: {total: {cpus: 2}}}"),
              HasSubstr("It would get no offers. The limit total of 'g'"));
  EXPECT_THAT(preview("quotas: {x: {limit: {cpus: 2}}}"),
              HasSubstr("It would get no offers. The quota limit"));
}

TEST(Explain, AFrameworkLearnsWhatAnothersAuditedRuleWouldKeepFromIt) {
  Inquiry rig("rules: [{name: r, mode: audit, match: {name: other}, dedicated: [rack exists]}]");
  rig.add_agents();
  Tenant job(rig, "job");
  EXPECT_THAT(to_text(rig.ask("job")),
              HasSubstr("If rule 'r' were enforced: It would get no offers. Every agent "
                        "that passes the other tests is dedicated to rule 'r'."));
}

TEST(Explain, TheVerdictOfAllAuditedEntriesLeads) {
  Inquiry rig(
      "rules:\n- {name: jobs, mode: audit, match: {name: job}, container: {containerizer: mesos}}\n"
      "- {name: rest, mode: audit, reject: Unknown}");
  rig.add_agents();
  Tenant job(rig, "job");
  const report::Explanation found = rig.about("job");
  ASSERT_EQ(found.audited_size(), 3);
  EXPECT_EQ(found.audited(0).framework().rule(), "(all audited)");
  EXPECT_EQ(found.audited(0).verdict(),
            "It would be offered 3 of 3 agents. It would come under rule 'jobs', which runs tasks under the "
            "mesos containerizer.");
  EXPECT_THAT(to_text(rig.ask("job")), HasSubstr("If rule 'rest' alone were enforced: It would be rejected"));
}

TEST(Explain, APreviewKeepsItsRefusedLaunchesAcrossAnEditAndBlamesNoGuardForARejection) {
  const std::string guard = "guards: [{name: g, mode: audit, tasks: {max: {cpus: 1}}}]";
  Inquiry rig(guard);
  rig.add_agents();
  Tenant job(rig, "job");
  ASSERT_TRUE(job.launch(*job.offer("a"), "large", "cpus:2"));
  rig.governor->set_policy(policy_of("rules: [{name: closed, reject: Closed}]\n" + guard), rig.now);
  const report::Explanation preview = rig.about("job").audited(0);
  EXPECT_EQ(preview.verdict(), "Nothing would change, as it is rejected anyway.");
  ASSERT_EQ(preview.refusals_size(), 1);
  EXPECT_EQ(preview.refusals(0).subject(), "large");
}

TEST(Explain, AFrameworkThatALimitLeavesWithoutOffersIsStarvedOrWaiting) {
  Inquiry rig("rules: [{name: r, limits: {total: {cpus: 3}}}]");
  rig.add_agents();
  Tenant holder(rig, "holder"), job(rig, "job");
  ASSERT_TRUE(holder.launch(*holder.offer("a"), "t", "cpus:3"));
  ASSERT_FALSE(holder.offer("b"));
  ASSERT_FALSE(job.offer("c"));
  EXPECT_EQ(rig.about("job").framework().state(), "subscribed");
  rig.now += std::chrono::seconds(61);
  EXPECT_EQ(rig.about("job").framework().state(), "starved");
  EXPECT_THAT(rig.about("job").verdict(), HasSubstr("In use: 'holder'"));
  EXPECT_EQ(rig.about("holder").framework().state(), "waiting");
}

TEST(Explain, AFrameworkToWhichTheMasterOffersNothingIsWaitingOrStarvedByItsQuota) {
  for (const auto& [cpus, state] : {std::pair{"3", "starved"}, {"4", "waiting"}}) {
    Inquiry rig(std::string("quotas: {x: {limit: {cpus: ") + cpus + "}}}");
    rig.add_agents();
    Tenant holder(rig, "holder", "role: 'x'"), job(rig, "job", "role: 'x'");
    ASSERT_TRUE(holder.launch(*holder.offer("a"), "t", "cpus:3"));
    EXPECT_EQ(rig.about("job").framework().state(), "subscribed");
    rig.now += std::chrono::seconds(70);
    EXPECT_EQ(rig.about("job").framework().state(), state);
    EXPECT_EQ(rig.about("holder").framework().state(), "waiting");
  }
}

TEST(Explain, TextFromAFrameworkCannotDriveTheTerminal) {
  Inquiry rig("rules: [{name: r, match: {user: nobody}}]");
  Tenant job(rig, "job", R"(user: 'a\x1b[2J\nRule')");
  EXPECT_THAT(to_text(rig.ask("job")), HasSubstr(R"(a\x1b[2J\x0aRule)"));
  EXPECT_THAT(to_text(rig.ask("job")), Not(HasSubstr("\x1b")));
}

TEST(Explain, UsableAgentsAreThoseWhoseOffersPass) {
  const std::vector<std::string> tests = {"rack == r1", "rack != r2", "level >= 2", "ssd exists",
                                          "ssd missing"};
  const std::vector<std::string> facts = {"", "rack:r1", "rack:r2 level:3", "rack:r1 level:2 ssd:y", "ssd:y"};
  EXPECT_TRUE(rc::check([&] {
    const auto pick = [&] { return *rc::gen::elementOf(tests); };
    Inquiry rig("rules:\n- {name: other, match: {name: other}, dedicated: [" + pick() + ", " + pick() +
                "]}\n- {name: r, constraints: [" + pick() + ", {any: [" + pick() + ", " + pick() + "]}]}");
    std::vector<std::string> agents;
    for (int i = 0; i < 8; ++i)
      rig.add_agent(std::to_string(i), agents.emplace_back(*rc::gen::elementOf(facts)));
    Tenant job(rig, "job");
    int forwarded = 0;
    for (int i = 0; i < 8; ++i) forwarded += job.offer(std::to_string(i), "cpus:8", agents[i]).has_value();
    RC_ASSERT(rig.about("job").usable_agents() == forwarded);
  }));
}

TEST(RecentFindings, KeepsOnlyTheLatestRefusalsAndRejections) {
  Inquiry rig("unmatched: reject\nrules: [{name: r, match: {name: job}, container: {allowed_images: [ok]}}]");
  Tenant job(rig, "job");
  for (int i = 0; i < 25; ++i) job.launch(*job.offer("a"), "t" + std::to_string(i), "cpus:1");
  for (int i = 0; i <= 100; ++i) Tenant(rig, "x" + std::to_string(i));
  for (int i = 0; i < 200; ++i) Tenant(rig, "x100");

  const auto refusals = rig.about("job").refusals();
  EXPECT_EQ(refusals.size(), 10);
  EXPECT_EQ(refusals[0].subject(), "t24");
  EXPECT_EQ(rig.ask("x0").matches(), 0);
  EXPECT_EQ(rig.about("x1").framework().state(), "rejected");

  rig.recent.take_sums(rig.now + std::chrono::minutes(61), [](const auto&...) {});
  EXPECT_EQ(rig.recent.history("job"), nullptr);
  EXPECT_TRUE(rig.recent.rejections().empty());
}

TEST(RecentFindings, GivesOutEachDroppedOfferOnce) {
  Inquiry rig("rules: [{name: r, constraints: [rack == r9]}]");
  Tenant job(rig, "job");
  std::vector<std::int64_t> sums;
  for (const int offers : {3, 0, 2}) {
    for (int i = 0; i < offers; ++i) job.offer("a");
    rig.recent.take_sums(rig.now, [&](const auto&, const auto&, std::int64_t sum) { sums.push_back(sum); });
  }
  EXPECT_THAT(sums, ElementsAre(3, 2));
}

}  // namespace
}  // namespace mpp::testing
