#include "metrics/metrics.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "tests/unit/policy/protocol/rig.h"

namespace mpp::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

struct Metered : Rig {
  explicit Metered(const std::string& policy) : Rig(policy) { metrics.set_policy(governor->policy()); }

  void report(const Finding& finding) override { metrics.report(finding); }
  void load(const std::string& text) {
    const auto policy = policy_of(text);
    metrics.set_policy(policy);
    governor->set_policy(policy, now);
  }
  [[nodiscard]] std::string scrape() {
    metrics.survey(*governor, now).finish();
    return metrics.scrape(governor.get(), now);
  }

  Metrics metrics;
};

auto has_series(const std::string& line) { return HasSubstr("\nmesos_proxy_" + line + "\n"); }

TEST(Metrics, CountsOutliveAReloadOnlyUnderTheSameNameAndText) {
  Metered rig("rules: [{name: kept, constraints: [a exists, b exists]}, {name: gone}]");
  Tenant job(rig, "job");
  job.offer("x");
  job.offer("y", "cpus:1", "a:1");
  rig.load("rules: [{name: kept, constraints: [c exists, b exists]}]");

  EXPECT_THAT(rig.scrape(), has_series(R"(offers_total{rule="kept",outcome="dropped"} 2)"));
  EXPECT_THAT(rig.scrape(), has_series(R"(constraint_failures_total{rule="kept",constraint="b exists"} 1)"));
  EXPECT_THAT(rig.scrape(), has_series(R"(constraint_failures_total{rule="kept",constraint="c exists"} 0)"));
  EXPECT_THAT(rig.scrape(), Not(HasSubstr("a exists")));
  EXPECT_THAT(rig.scrape(), Not(HasSubstr(R"(rule="gone")")));
}

TEST(Metrics, ANewRuleGovernsAFrameworkWhoseNewRoleTheMasterRefuses) {
  Metered rig("rules: [{name: old, role: a}]");
  {
    Tenant job(rig, "job");
    rig.load("rules: [{name: new, role: b}]");
    job.own_calls(403);
    job.offer("x");
    EXPECT_THAT(rig.scrape(), has_series(R"(frameworks{rule="new"} 1)"));
    EXPECT_THAT(rig.scrape(), has_series(R"(offers_total{rule="new",outcome="forwarded"} 1)"));
    EXPECT_THAT(rig.scrape(), has_series(R"(policy_lapse{cause="frameworks"} 1)"));
  }
  EXPECT_THAT(rig.scrape(), Not(HasSubstr(R"(rule="old")")));
}

TEST(Metrics, ThePolicyIsInForceOnlyWhenEveryCauseHasCleared) {
  Metered rig("rules: [{name: big, constraints: [total.cpus > 4]}]");
  rig.metrics.count_reload("policy.yaml:1:1: wrong");
  rig.metrics.condition().upkeep.quotas["spark"].problem = "refused";
  rig.metrics.condition().upkeep.reservations = {
      {.name = "kafka", .wanted = 3, .placed = 1, .problem = "no room"}};
  const std::function<void()> mends[] = {
      [&] { rig.metrics.count_reload(""); },
      [&] { rig.add_agent("a"); },
      [&] { rig.metrics.condition().upkeep.quotas.clear(); },
      [&] { rig.metrics.condition().upkeep.reservations.clear(); },
  };
  std::size_t left = std::size(mends);
  for (const auto& mend : mends) {
    EXPECT_EQ(lapses(rig.metrics.condition(), rig.governor.get()).size(), left--);
    EXPECT_THAT(rig.scrape(), has_series("policy_in_force 0"));
    mend();
  }
  EXPECT_THAT(rig.scrape(), has_series("policy_in_force 1"));
}

TEST(Metrics, AFrameworkStarvesAfterAMinuteOfDroppedOffers) {
  Metered rig("rules: [{name: r, constraints: [a exists]}]");
  Tenant job(rig, "job");
  rig.add_agent("x");
  job.offer("x");
  EXPECT_THAT(rig.scrape(), has_series(R"(starved_frameworks{rule="r"} 0)"));
  rig.pass(std::chrono::seconds(61));
  EXPECT_THAT(rig.scrape(), has_series(R"(starved_frameworks{rule="r"} 1)"));
}

TEST(Metrics, AnUnknownNumberIsAbsentAndNotZero) {
  Metered rig("rules: [{name: r}]");
  EXPECT_THAT(rig.scrape(), Not(HasSubstr("\nmesos_proxy_eligible_agents")));
  rig.add_agent("x");
  EXPECT_THAT(rig.scrape(), has_series(R"(eligible_agents{rule="r"} 1)"));
}

TEST(Metrics, ARuleHasNoCountOfEligibleAgentsUntilTheSurveyHasReachedIt) {
  std::string policy = "rules:\n";
  for (int i = 100; i < 130; ++i) policy += "- {name: r" + std::to_string(i) + "}\n";
  Metered rig(policy);
  for (int i = 0; i < 1000; ++i) {
    auto& agent = *rig.cluster.mutable_get_agents()->add_agents();
    agent.mutable_agent_info()->mutable_id()->set_value(std::to_string(i));
    agent.set_active(true);
    *agent.add_total_resources() = scalar_resource("cpus", 1000);
  }
  rig.snapshot();
  const auto has_last = has_series(R"(eligible_agents{rule="r129"} 1000)");
  Job survey = rig.metrics.survey(*rig.governor, rig.now);
  for (int step = 0; step < 100; ++step) ASSERT_TRUE(survey.step());
  const std::string early = rig.metrics.scrape(rig.governor.get(), rig.now);
  EXPECT_THAT(early, has_series(R"(eligible_agents{rule="r100"} 1000)"));
  EXPECT_THAT(early, Not(HasSubstr(R"(eligible_agents{rule="r129"})")));
  survey.finish();
  EXPECT_THAT(rig.scrape(), has_last);
}

TEST(Metrics, ABucketHoldsTimesUpToItsBound) {
  Metrics metrics;
  metrics.observe(Metrics::Direction::kToMaster, std::chrono::milliseconds(500));
  metrics.observe(Metrics::Direction::kToMaster, std::chrono::seconds(2));
  const std::string text = metrics.scrape(nullptr, Time());
  EXPECT_THAT(text, has_series(R"(processing_seconds_bucket{direction="to_master",le="0.5"} 1)"));
  EXPECT_THAT(text, has_series(R"(processing_seconds_bucket{direction="to_master",le="+Inf"} 2)"));
  EXPECT_THAT(text, has_series(R"(processing_seconds_sum{direction="to_master"} 2.5)"));
}

}  // namespace
}  // namespace mpp::testing
