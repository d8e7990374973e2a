#include "policy/cluster/reservation_plan.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <algorithm>

#include "policy/cluster/agent_stock.h"

namespace mpp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class ReservationPlanTest : public testing::Test {
 protected:
  using Agent = ClusterView::AgentMessage;

  Agent& add_agent(const std::string& name, Milli cpus = 8000) {
    Agent& agent = *agents_.add_agents();
    agent.set_active(true);
    agent.mutable_agent_info()->set_hostname(name);
    agent.mutable_agent_info()->mutable_id()->set_value(name);
    *agent.add_total_resources() = scalar_resource("cpus", cpus);
    *agent.add_total_resources() = scalar_resource("disk", 100'000);
    return agent;
  }

  static ReservationRule sets(int count, Amounts each = {{"cpus", 3000}}) {
    return {.name = "k", .role = "kafka", .count = count, .each = std::move(each)};
  }

  static mesos::Resource& own(Agent& agent, std::string_view name) {
    auto& all = *agent.mutable_total_resources();
    return *std::find_if(all.begin(), all.end(), [&](const auto& each) {
      return each.name() == name && !each.reservations().empty();
    });
  }

  // Plans, and does as a master would until nothing is left to do. Gives what was done.
  std::vector<std::string> settle(const std::vector<ReservationRule>& entries) {
    std::vector<std::string> done;
    for (const auto& entry : entries) context_.past_names.insert(entry.name);
    const Policy policy{.rules = rules_, .reservations = entries};
    while (!(plan_ = plan_reservations(policy, Listing(agents_), context_)).steps.empty() &&
           done.size() < 20) {
      for (const ReservationStep& step : plan_.steps) {
        done.push_back(step.text);
        for (const auto& resource : step.call.reserve_resources().resources()) convert(step, resource, true);
        for (const auto& resource : step.call.unreserve_resources().resources())
          convert(step, resource, false);
      }
    }
    return done;
  }

  void convert(const ReservationStep& step, const mesos::Resource& reserved, bool reserve) {
    mesos::Resource plain = reserved;
    plain.mutable_reservations()->RemoveLast();
    for (Agent& agent : *agents_.mutable_agents()) {
      if (agent.agent_info().id().value() != step.place.second) continue;
      Resources& all = *agent.mutable_total_resources();
      const auto find = [&](const mesos::Resource& like) {
        return std::find_if(all.begin(), all.end(),
                            [&](const auto& each) { return same_identity(each, like); });
      };
      const auto from = find(reserve ? plain : reserved);
      ASSERT_TRUE(from != all.end() && size_of(*from) >= size_of(plain)) << step.text;
      subtract_value(*from, plain);
      if (size_of(*from) == 0) all.erase(from);
      const mesos::Resource& made = reserve ? reserved : plain;
      if (const auto to = find(made); to != all.end()) return add_value(*to, made);
      *all.Add() = made;
    }
  }

  mesos::OperatorResponse::GetAgents agents_;
  ReservationContext context_{.principal = "proxy"};
  std::vector<Rule> rules_;
  ReservationPlan plan_;
};

TEST_F(ReservationPlanTest, SpreadsSetsAndFollowsThePolicy) {
  add_agent("b");
  Agent& a = add_agent("a");
  EXPECT_THAT(settle({sets(3)}), ElementsAre("reserve cpus(kafka):6 on a", "reserve cpus(kafka):3 on b"));
  EXPECT_EQ(plan_.statuses[0].placed, 3);
  EXPECT_EQ(own(a, "cpus").reservations(0).principal(), "proxy");
  EXPECT_THAT(settle({sets(2)}), ElementsAre("release cpus(kafka):3 on a"));
  EXPECT_THAT(settle({sets(2, {{"cpus", 4000}})}),
              ElementsAre("reserve cpus(kafka):1 on a", "reserve cpus(kafka):1 on b"));
  EXPECT_THAT(settle({}), ElementsAre("release cpus(kafka):4 on a", "release cpus(kafka):4 on b"));
}

TEST_F(ReservationPlanTest, SaysWhyASetHasNoPlace) {
  *add_agent("a").add_allocated_resources() = scalar_resource("cpus", 3000);
  EXPECT_THAT(settle({sets(2)}), ElementsAre("reserve cpus(kafka):3 on a"));
  EXPECT_EQ(plan_.statuses[0].placed, 1);
  EXPECT_THAT(plan_.statuses[0].problem, HasSubstr("another cpus:3"));

  ReservationRule picky = sets(1);
  picky.constraints = {{.any = {std::get<Condition>(parse_condition("ssd exists"))}, .text = "ssd exists"}};
  EXPECT_THAT(settle({picky}), ElementsAre("release cpus(kafka):3 on a"));
  EXPECT_THAT(plan_.statuses[0].problem, HasSubstr("`ssd exists`"));
}

TEST_F(ReservationPlanTest, ReplacesOnlyWhatIsLostAndUndoesItIfTheAgentReturns) {
  Agent& a = add_agent("a");
  add_agent("b");
  settle({sets(1)});
  a.set_active(false);
  EXPECT_THAT(settle({sets(1)}), IsEmpty());

  Agent away = a;
  agents_.mutable_agents()->DeleteSubrange(0, 1);
  *agents_.add_recovered_agents() = away.agent_info();
  EXPECT_THAT(settle({sets(1)}), IsEmpty());
  agents_.clear_recovered_agents();
  EXPECT_THAT(settle({sets(1)}), ElementsAre("reserve cpus(kafka):3 on b"));

  *agents_.mutable_agents(0)->add_allocated_resources() = own(*agents_.mutable_agents(0), "cpus");
  away.set_active(true);
  *agents_.add_agents() = away;
  EXPECT_THAT(settle({sets(1)}), ElementsAre("release cpus(kafka):3 on a"));
}

TEST_F(ReservationPlanTest, MovesSetsOffAnAgentThatIsOutOfService) {
  Agent& a = add_agent("a");
  Agent& b = add_agent("b");
  settle({sets(1)});
  a.set_active(false);
  a.mutable_drain_info();
  EXPECT_THAT(settle({sets(1)}), ElementsAre("reserve cpus(kafka):3 on b", "release cpus(kafka):3 on a"));
  b.set_active(false);
  b.set_deactivated(true);
  EXPECT_THAT(settle({sets(1)}), ElementsAre("release cpus(kafka):3 on b"));
  EXPECT_EQ(plan_.statuses[0].placed, 0);
  EXPECT_THAT(plan_.statuses[0].problem, HasSubstr("less 2 drained or deactivated"));
}

TEST_F(ReservationPlanTest, UsesADedicatedAgentOnlyIfItsRuleServesTheRole) {
  add_agent("a");
  const std::vector<Constraint> only_a{
      {.any = {std::get<Condition>(parse_condition("agent.hostname == a"))}}};
  const struct {
    const char* name;
    RoleMap role;
    const char* matched_role;
    bool audit, constrained, placed;
  } cases[] = {
      {"another role", {.all = "spark"}, "", false, true, false},
      {"audited", {.all = "spark"}, "", true, false, true},
      {"the role", {.all = "kafka"}, "", false, false, true},
      {"roles below it", {.all = "kafka/{principal}"}, "", false, false, true},
      {"roles below another", {.all = "dev/{principal}"}, "", false, true, false},
      {"mapped to it", {.by_role = {{"queue", "kafka"}}}, "", false, false, true},
      {"mapped away", {.by_role = {{"kafka", "queue"}}}, "", false, true, false},
      {"matched by it", {}, "kaf*", false, false, true},
      {"matched by another", {}, "spark", false, true, false},
      {"any role", {}, "", false, false, false},
      {"any role, and the entry picks the agent", {}, "", false, true, true},
  };
  for (const auto& c : cases) {
    Rule rule;
    rule.audit = c.audit;
    rule.role = c.role;
    rule.dedicated = only_a;
    if (*c.matched_role != '\0') rule.match.role = {Pattern::glob(c.matched_role)};
    rules_ = {rule};
    ReservationRule entry = sets(1);
    if (c.constrained) entry.constraints = only_a;
    settle({entry});
    EXPECT_EQ(plan_.statuses[0].placed, c.placed ? 1 : 0) << c.name;
    EXPECT_EQ(plan_.statuses[0].problem.find("dedicated") == std::string::npos, c.placed) << c.name;
  }
}

TEST_F(ReservationPlanTest, KeepsAllOfAReservationThatHoldsAVolume) {
  add_agent("a");
  Agent& b = add_agent("b");
  const Amounts each{{"cpus", 1000}, {"disk", 10'000}};
  settle({sets(2, each)});
  own(b, "disk").mutable_disk()->mutable_persistence()->set_id("data");
  EXPECT_THAT(settle({sets(1, each)}), ElementsAre("release cpus(kafka):1 disk(kafka):10 on a"));
  EXPECT_THAT(settle({}), IsEmpty());
  EXPECT_THAT(plan_.lingering, ElementsAre(HasSubstr("holds a volume")));
}

TEST_F(ReservationPlanTest, KeepsASetForEachVolumeOnOneAgent) {
  Agent& a = add_agent("a");
  add_agent("b");
  const Amounts each{{"cpus", 1000}, {"disk", 10'000}};
  settle({sets(3, each)});
  for (const char* id : {"first", "second"}) {
    mesos::Resource volume = own(a, "disk");
    volume.mutable_scalar()->set_value(1);
    subtract_value(own(a, "disk"), volume);
    volume.mutable_disk()->mutable_persistence()->set_id(id);
    *a.add_total_resources() = volume;
  }
  EXPECT_THAT(settle({sets(2, each)}), ElementsAre("release cpus(kafka):1 disk(kafka):10 on b"));
  EXPECT_THAT(plan_.lingering, IsEmpty());
  EXPECT_THAT(settle({sets(1, each)}), IsEmpty());
  EXPECT_THAT(plan_.lingering, ElementsAre(HasSubstr("1 more than its count")));
  EXPECT_EQ(plan_.statuses[0].placed, 1);
}

TEST_F(ReservationPlanTest, GivesUpAnIdleSetBeforeOneInUse) {
  Agent& a = add_agent("a");
  add_agent("b");
  settle({sets(3)});
  *a.add_allocated_resources() = own(a, "cpus");
  EXPECT_THAT(settle({sets(2)}), ElementsAre("release cpus(kafka):3 on b"));
}

TEST_F(ReservationPlanTest, TakesAnAgentWithGpusOnlyAsALastResort) {
  *add_agent("a").add_total_resources() = scalar_resource("gpus", 1000);
  add_agent("b");
  EXPECT_THAT(settle({sets(2)}), ElementsAre("reserve cpus(kafka):6 on b"));
  EXPECT_THAT(settle({sets(3)}), ElementsAre("reserve cpus(kafka):3 on a"));
}

TEST_F(ReservationPlanTest, ReleasesWhatATaskUsesOnlyOnceItHasEnded) {
  Agent& a = add_agent("a");
  settle({sets(1)});
  mesos::Resource& used = *a.add_allocated_resources() = own(a, "cpus");
  used.mutable_scalar()->set_value(1);
  EXPECT_THAT(settle({}), ElementsAre("release cpus(kafka):2 on a"));
  a.clear_allocated_resources();
  EXPECT_THAT(settle({}), ElementsAre("release cpus(kafka):1 on a"));
}

TEST_F(ReservationPlanTest, LeavesAnotherProxysReservationsAlone) {
  add_agent("a");
  settle({sets(1)});
  context_.past_names.clear();
  EXPECT_THAT(settle({}), IsEmpty());
}

TEST_F(ReservationPlanTest, AWholeAgentIsIdleAndNobodyElses) {
  *add_agent("a").add_allocated_resources() = scalar_resource("cpus", 100);
  add_agent("b").mutable_total_resources(1)->add_reservations()->set_role("rival");
  add_agent("c").set_deactivated(true);
  add_agent("d", 64'000);
  const ReservationRule whole{.name = "w", .role = "desk", .count = 2};
  EXPECT_THAT(settle({sets(3), whole}),
              ElementsAre("reserve cpus(desk):64 disk(desk):100 on d", "reserve cpus(kafka):6 on a",
                          "reserve cpus(kafka):3 on b"));
  EXPECT_EQ(plan_.statuses[1].placed, 1);
  EXPECT_THAT(plan_.statuses[1].problem, HasSubstr("idle"));
}

TEST_F(ReservationPlanTest, TakesPortsByTheirNumber) {
  mesos::Resource& ports = *add_agent("a").add_total_resources();
  ports.set_name("ports");
  ports.set_type(mesos::Value::RANGES);
  for (const std::uint64_t first : {10U, 20U, 30U}) {
    mesos::Value::Range& range = *ports.mutable_ranges()->add_range();
    range.set_begin(first);
    range.set_end(first + 1);
  }
  EXPECT_THAT(settle({sets(1, {{"ports", 3000}})}), ElementsAre("reserve ports(kafka):[10-11,20-20] on a"));
}

RC_GTEST_FIXTURE_PROP(ReservationPlanTest, AnyRunOfPoliciesSettlesOnJustWhatFits, ()) {
  const auto sizes = *rc::gen::container<std::vector<int>>(4, rc::gen::inRange(1, 12));
  for (const int cpus : sizes) add_agent(std::to_string(agents_.agents_size()), cpus * 1000);
  for (int policies = 0; policies < 4; ++policies) {
    const int count = *rc::gen::inRange(1, 9);
    const int each = *rc::gen::inRange(1, 6);
    settle({sets(count, {{"cpus", each * 1000}})});
    int fitting = 0;
    for (const int cpus : sizes) fitting += cpus / each;
    Milli reserved = 0;
    for (const Agent& agent : agents_.agents()) {
      for (const auto& resource : agent.total_resources())
        reserved += owner_of(resource) == "kafka" ? size_of(resource) : 0;
    }
    RC_ASSERT(plan_.steps.empty());
    RC_ASSERT(reserved == std::min(count, fitting) * each * 1000);
    RC_ASSERT(plan_.statuses[0].problem.empty() == (count <= fitting));
  }
}

TEST_F(ReservationPlanTest, GoesElsewhereAfterARefusal) {
  add_agent("a");
  add_agent("b", 3000);
  context_.refusals[{"k", "a"}] = "403";
  EXPECT_THAT(settle({sets(2)}), ElementsAre("reserve cpus(kafka):3 on b"));
  EXPECT_EQ(plan_.statuses[0].problem, "403");
}

}  // namespace
}  // namespace mpp
