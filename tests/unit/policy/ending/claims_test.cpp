#include <gmock/gmock.h>

#include "policy/engine/offer_stages.h"
#include "tests/unit/policy/ending/ending_rig.h"

namespace mpp::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class ClaimTest : public ::testing::Test, public EndingRig {
 protected:
  ClaimTest() : EndingRig("rules: []") {
    add_agent("a", "cpus:4 mem:64");
    add_agent("b", "cpus:4 mem:64");
    add_framework("batch");
    for (const char* id : {"a1", "a2", "a3", "b1", "b2", "b3", "b4"}) {
      run("batch", id, std::string(1, id[0]));
      pass(1s);
    }
  }

  // Plans, and does as a master would until nothing is left to do. Gives what was done.
  Calls keep() {
    Calls done;
    for (bool changed = true; changed;) {
      auto& agents = *state.mutable_get_agents()->mutable_agents();
      for (auto& agent : agents) {
        agent.clear_allocated_resources();
        for (const mesos::Task& task : state.get_tasks().tasks()) {
          if (task.agent_id().value() == agent.agent_info().hostname())
            agent.mutable_allocated_resources()->MergeFrom(task.resources());
        }
      }
      ReservationClaims& own = ending().reservation_claims();
      const auto before = own.claimed();
      const ReservationPlan plan =
          plan_reservations(*policy, Listing(state.get_agents()),
                            {.past_names = {"r"}, .claims = before, .now = now, .refused_entries = refused_});
      own.on_plan(*policy, plan, now);
      changed = !plan.steps.empty() || own.claimed() != before;
      for (const ReservationStep& step : plan.steps) {
        done.push_back(step.text);
        Resources& total = *agents[step.place.second[0] - 'a'].mutable_total_resources();
        for (const auto& resource : step.call.reserve_resources().resources()) convert(total, resource, true);
        for (const auto& resource : step.call.unreserve_resources().resources())
          convert(total, resource, false);
      }
      snapshot();
    }
    return done;
  }

  static void convert(Resources& total, const mesos::Resource& reserved, bool reserve) {
    mesos::Resource plain = reserved;
    plain.clear_reservations();
    const auto find = [&](const mesos::Resource& like) {
      return std::ranges::find_if(total, [&](const auto& each) { return same_identity(each, like); });
    };
    const auto from = find(reserve ? plain : reserved);
    subtract_value(*from, plain);
    if (size_of(*from) == 0) total.erase(from);
    const mesos::Resource& made = reserve ? reserved : plain;
    if (const auto to = find(made); to != total.end()) return add_value(*to, made);
    *total.Add() = made;
  }

  [[nodiscard]] std::string claimed() const {
    std::string agents;
    for (const auto& [agent, claim] : ending().claims()) agents += agent;
    return agents;
  }

  // What the framework is shown of such an offer, or why it is dropped.
  [[nodiscard]] std::string shown(const std::string& framework, const std::string& agent,
                                  const std::string& offered) const {
    const ClusterContext live = cluster();
    const auto terms = process->frameworks.terms(framework);
    mesos::Offer offer;
    *offer.mutable_resources() = resources(offered);
    OfferCase trial{
        live,    *terms, &terms->roles.begin()->second, framework, view().agent(agent)->facts(), now,
        nullptr, &offer};
    const Decision decision = shape_offer(trial);
    return decision.passes() ? text_of(offer.resources()) : std::string(name_of(decision.reason));
  }

  std::unique_ptr<FirstPicks::Claimant> wait_under(const std::string& keys) {
    reload("rules: [{name: big, match: {name: big}, " + keys + "}]");
    add_framework("big");
    return std::make_unique<FirstPicks::Claimant>(
        process->first_picks, "big", process->frameworks.terms("big"),
        [this](const RoleTerms& /*role*/) { return wants_offers_; });
  }

  bool wants_offers_ = true;
  std::set<std::string> refused_;
};

TEST_F(ClaimTest, AWholeAgentIsReservedAsItComesFree) {
  reload("reservations: [{name: r, role: ml, each: agent}]");
  EXPECT_THAT(keep(), ElementsAre("reserve cpus(ml):1 mem(ml):64 on a"));
  EXPECT_EQ(claimed(), "a");
  EXPECT_EQ(shown("batch", "a", "cpus:1 mem:8"), "claimed");
  EXPECT_EQ(shown("batch", "b", "cpus:1 mem:8"), "cpus(*):1 mem(*):8");
  EXPECT_THAT(pass(5min), IsEmpty());
  for (const char* id : {"a1", "a2", "a3"}) {
    const Time asked = now;
    remove("batch", id);
    pass(1s);
    EXPECT_TRUE(ending().reservation_claims().wants_plan(asked));
    EXPECT_THAT(keep(), ElementsAre("reserve cpus(ml):1 on a"));
  }
  EXPECT_EQ(claimed(), "");
  EXPECT_FALSE(archived.contains("claim/a"));
}

TEST_F(ClaimTest, AClaimKeepsNoMoreThanItsSetAndNoFrameworksOwnReservation) {
  reload("reservations: [{name: r, role: ml, each: {cpus: 3, mem: 16}}]");
  add_framework("owner", "role: 'db' capabilities {type: RESERVATION_REFINEMENT}");
  EXPECT_THAT(keep(), ElementsAre("reserve cpus(ml):1 mem(ml):16 on a"));
  EXPECT_EQ(shown("batch", "a", "cpus:2 mem:48"), "claimed");
  EXPECT_EQ(shown("batch", "a", "cpus:3 mem:48"), "cpus(*):1 mem(*):48");
  EXPECT_EQ(shown("owner", "a", "cpus:1 cpus(db+):2"), "cpus(db):2");
}

TEST_F(ClaimTest, EachMissingSetClaimsOneAgentAndOneThatFitsElsewhereGivesItUp) {
  reload("reservations: [{name: r, role: ml, count: 2, each: {cpus: 3}}]");
  keep();
  EXPECT_EQ(claimed(), "ab");
  add_agent("c", "cpus:6");
  EXPECT_THAT(keep(), ElementsAre("reserve cpus(ml):6 on c", "release cpus(ml):1 on a"));
  EXPECT_EQ(claimed(), "");
}

TEST_F(ClaimTest, AClaimThatGainsNothingMovesUnlessItWillEvict) {
  reload("reservations: [{name: r, role: ml, each: {cpus: 4}}]");
  keep();
  pass(9min);
  remove("batch", "a1");
  keep();
  pass(9min);
  keep();
  EXPECT_EQ(claimed(), "a");
  pass(2min);
  EXPECT_THAT(keep(), ElementsAre("release cpus(ml):2 on a"));
  EXPECT_EQ(claimed(), "b");
  EXPECT_GT(now - ending().claims().at("b").stalled_since, 10min) << "or the alert would never fire";

  reload("reservations: [{name: r, role: ml, each: {cpus: 4}, evict_after: 1h}]");
  keep();
  EXPECT_THAT(pass(30min), IsEmpty());
  keep();
  EXPECT_EQ(claimed(), "b");
  restart();
  keep();
  EXPECT_LT(now - ending().claims().at("b").stalled_since, 1min) << "what it gained before is not stored";
}

TEST_F(ClaimTest, EvictAfterEndsTheYoungestTasksThatAreNeededAndCountsAcrossARestart) {
  reload("reservations: [{name: r, role: ml, each: {cpus: 3}, evict_after: 1m}]");
  keep();
  EXPECT_THAT(pass(40s), IsEmpty());
  restart();
  keep();
  EXPECT_THAT(pass(19s), IsEmpty());
  EXPECT_THAT(pass(2s), ElementsAre("KILL a2", "KILL a3"));
  EXPECT_THAT(killed("batch", "a3"), HasSubstr("reservation 'r'"));
  restart();
  keep();
  EXPECT_THAT(pass(2s), ElementsAre("KILL a2"));
  killed("batch", "a2");
  EXPECT_THAT(pass(1min), IsEmpty());
  keep();
  EXPECT_EQ(claimed(), "");
}

TEST_F(ClaimTest, EvictAfterEndsNoMoreWhileAnEndedTasksExecutorShutsDown) {
  remove("batch", "a3");
  run_on_executor("batch", "e", {"young"}, false);
  *state.mutable_get_executors()->add_executors() = proto<mesos::OperatorResponse::GetExecutors::Executor>(
      "agent_id {value: 'a'} executor_info {executor_id {value: 'e'} framework_id {value: 'batch'} "
      "resources {name: 'cpus' type: SCALAR scalar {value: 1}}}");
  snapshot();
  reload("reservations: [{name: r, role: ml, each: {cpus: 2}, evict_after: 1m}]");
  keep();
  ASSERT_THAT(pass(61s), ElementsAre("KILL young"));
  remove("batch", "young");
  EXPECT_THAT(pass(2s), ElementsAre("SHUTDOWN e"));
}

TEST_F(ClaimTest, EvictAfterChoosesAnAgentWhereItCanSucceedAndEndsNothingInVain) {
  remove("batch", "a3");
  run("bypassing", "a3");
  reload("reservations: [{name: r, role: ml, each: agent, evict_after: 1m}]");
  keep();
  EXPECT_EQ(claimed(), "b");
  remove("batch", "b4");
  run("bypassing", "b4", "b");
  EXPECT_THAT(pass(1h), IsEmpty());
}

TEST_F(ClaimTest, EvictAfterLeavesAnAgentThatItCannotEmptyForOneThatItCan) {
  add_framework("direct");
  run("direct", "d", "a", "mem:1");
  present.clear();
  reload("reservations: [{name: r, role: ml, each: agent, evict_after: 1m}]");
  keep();
  keep();
  EXPECT_EQ(claimed(), "a");
  present.insert("batch");
  keep();
  EXPECT_EQ(claimed(), "b");
}

TEST_F(ClaimTest, EvictAfterEndsNothingWhileTheMasterRefusesToReserve) {
  reload("reservations: [{name: r, role: ml, each: {cpus: 2}, evict_after: 1m}]");
  refused_ = {"r"};
  keep();
  EXPECT_THAT(pass(2min), IsEmpty());
  refused_.clear();
  keep();
  EXPECT_EQ(pass(1s).size(), 1U);
}

TEST_F(ClaimTest, AFrameworksClaimEndsOnceAnotherAgentFits) {
  const auto big = wait_under("offers: {first_pick: true, whole_agent: true}");
  pass(2s);
  EXPECT_EQ(claimed(), "a");
  for (const char* id : {"b1", "b2", "b3", "b4"}) remove("batch", id);
  pass(2s);
  EXPECT_EQ(claimed(), "");
}

TEST_F(ClaimTest, EvictAfterSparesATaskWithAVolume) {
  remove("batch", "a3");
  run("batch", "a3", "a", "cpus:1 disk(db+)[v]:1");
  reload("reservations: [{name: r, role: ml, each: {cpus: 3}, evict_after: 1s}]");
  keep();
  EXPECT_THAT(pass(2s), ElementsAre("KILL a1", "KILL a2"));
}

TEST_F(ClaimTest, AReservationHoldsFromItsStartUntilItsEnd) {
  reload(
      "reservations: [{name: r, role: ml, each: {cpus: 2}, from: 2027-01-15T09:00, until: "
      "2027-01-15T10:00}]");
  EXPECT_THAT(keep(), IsEmpty());
  const Time asked = now + 30min;
  pass(1h);
  EXPECT_TRUE(ending().reservation_claims().wants_plan(asked));
  EXPECT_THAT(keep(), ElementsAre("reserve cpus(ml):1 on a"));
  pass(1h);
  EXPECT_EQ(claimed(), "");
  EXPECT_THAT(keep(), ElementsAre("release cpus(ml):1 on a"));
}

TEST_F(ClaimTest, PlacementKeepsToTheGuardsThatBindTheRole) {
  const struct {
    const char* keys;
    const char* agent;
  } cases[] = {
      {"", "b"},
      {"match: {role: 'm*'},", "b"},
      {"match: {rule: training},", "b"},
      {"except: [{principal: ops}],", "b"},
      {"match: {role: web},", "a"},
      {"match: {principal: ann},", "a"},
      {"except: [{role: ml}],", "a"},
      {"mode: audit,", "a"},
      {"from: 2027-02-01,", "a"},
  };
  for (const auto& one : cases) {
    reload("rules: []");
    keep();
    reload(std::string("rules: [{name: training, match: {name: t}, role: ml}]\nguards: [{name: drain, ") +
           one.keys +
           " constraints: [agent.hostname != a]}]\nreservations: [{name: r, role: ml, each: agent}]");
    keep();
    EXPECT_EQ(claimed(), one.agent) << one.keys;
  }
}

TEST_F(ClaimTest, AWaitingFrameworkIsKeptWhatItsConstraintAsksFor) {
  const auto big = wait_under("constraints: [offer.cpus >= 2], offers: {first_pick: true}");
  pass({});
  EXPECT_EQ(claimed(), "a");
  EXPECT_TRUE(changes.agents.contains("a"));
  EXPECT_EQ(shown("batch", "a", "cpus:1 mem:64"), "claimed");
  EXPECT_EQ(shown("batch", "a", "cpus:3 mem:64"), "cpus(*):1 mem(*):64");
  remove("batch", "a1");
  EXPECT_THAT(pass(100ms), IsEmpty());
  EXPECT_TRUE(changes.agents.contains("a")) << "offers that tie it up are rescinded";
  EXPECT_EQ(shown("big", "a", "cpus:2 mem:64"), "cpus(*):2 mem(*):64");

  big->hold("a");
  launch("big", "", {"t"}, false);
  big->release("a", true, 0, now);
  run("big", "t", "a", "cpus:2");
  pass(1s);
  EXPECT_EQ(ending().claims().size(), 1) << "it waits for another";
  wants_offers_ = false;
  pass(1s);
  EXPECT_EQ(claimed(), "");
}

TEST_F(ClaimTest, WhoDeclinesWhatItWasKeptGetsNoClaimForTenMinutesOrUntilItRevives) {
  const auto big = wait_under("offers: {first_pick: true, whole_agent: true}");
  const auto decline = [&] {
    pass(1s);
    ASSERT_EQ(claimed(), "a");
    big->hold("a");
    big->release("a", true, 5, now);
    pass(9min);
    EXPECT_EQ(claimed(), "");
  };
  decline();
  big->revive();
  decline();
  pass(70s);
  EXPECT_EQ(claimed(), "a");
}

TEST_F(ClaimTest, WhoTakesAgentsWholeIsNotShownAPartOfOneAndItsClaimMovesOn) {
  const auto big = wait_under("offers: {first_pick: true, whole_agent: true}");
  pass(1s);
  EXPECT_EQ(shown("big", "a", "mem:64"), "claimed");
  EXPECT_EQ(shown("big", "a", "cpus:4 mem:64"), "cpus(*):4 mem(*):64");
  EXPECT_THAT(pass(11min), IsEmpty());
  EXPECT_EQ(claimed(), "b");
  EXPECT_GT(now - ending().claims().at("b").stalled_since, 11min);
}

TEST_F(ClaimTest, NoAgentIsClaimedWhileOneFitsOrWithoutFirstPick) {
  {
    const auto big = wait_under("constraints: [offer.cpus >= 1], offers: {first_pick: true}");
    pass(2s);
    EXPECT_EQ(claimed(), "");
  }
  const auto big = wait_under("constraints: [offer.cpus >= 4]");
  pass(2s);
  EXPECT_EQ(claimed(), "");
}

}  // namespace
}  // namespace mpp::testing
