// Use is what the master holds for a framework, however that came about.

#include <gtest/gtest.h>

#include "policy/ending/ending.h"
#include "tests/unit/policy/protocol/room_rig.h"

namespace mpp::testing {
namespace {

using namespace std::chrono_literals;

constexpr const char* kTotalOfFive = "rules: [{name: team, limits: {total: {cpus: 5}}}]";

std::string room_for_newcomer(Rig& rig) { return shown_text(Tenant(rig, "newcomer").offer("c")); }

void remove_at_master(Rig& rig, const std::string& framework) {
  rig.governor->view().apply(proto<mesos::OperatorEvent>(
      "type: FRAMEWORK_REMOVED framework_removed {framework_info {name: 'f' user: 'u' id {value: '" +
      framework + "'}}}"));
  rig.pass(100ms);
}

void reserve_on_first_agent(Rig& rig, const std::string& total) {
  *rig.cluster.mutable_get_agents()->mutable_agents(0)->mutable_total_resources() = resources(total);
  rig.snapshot();
}

// A new master waits for agent "a", and knows none of the tasks.
void fail_over_without_first_agent(Rig& rig) {
  auto& agents = *rig.cluster.mutable_get_agents();
  *agents.add_recovered_agents() = agents.agents(0).agent_info();
  agents.mutable_agents()->DeleteSubrange(0, 1);
  rig.cluster.clear_get_tasks();
}

TEST(Use, AReservationCountsAfterItsFrameworkIsGoneAlsoAcrossARestart) {
  RoomRig rig("total: {cpus: 5}");
  reserve_on_first_agent(rig, "cpus:5 cpus(db+):3");
  { const Tenant owner(rig, "owner", "role: 'db'"); }
  remove_at_master(rig, "owner");
  ASSERT_FALSE(rig.governor->records().contains("owner"));
  rig.pass(1min);
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):2");
  rig.start(kTotalOfFive);
  rig.snapshot();
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):2");
  reserve_on_first_agent(rig, "cpus:8");
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):5");
  rig.pass(1min);
  EXPECT_FALSE(rig.archived.contains("former_holder/owner/db"));
}

TEST(Use, AReservationCountsInARoleThatItsFrameworkHasDropped) {
  RoomRig rig("per_framework: {cpus: 5}");
  reserve_on_first_agent(rig, "cpus:5 cpus(db+):3");
  { const Tenant before(rig, "job", std::string(kMultiRole) + "roles: 'db'"); }
  Tenant after(rig, "job", std::string(kMultiRole) + "roles: 'web'");
  after.own_calls();
  rig.pass(1min);
  EXPECT_EQ(shown_text(after.offer("c", "cpus:8", "", "allocation_info {role: 'web'}")), "cpus(*):2");
}

TEST(Use, AnExecutorEndsOnlyIfTheMasterRefusesAllItsFirstTasks) {
  RoomRig rig("total: {cpus: 5}");
  Tenant job(rig, "job");
  mesos::Call call = Tenant::launch_call(job.offer("a").value(), "t1", "cpus:1",
                                         "executor {executor_id {value: 'e'} command {value: 'x'} resources "
                                         "{name: 'cpus' type: SCALAR scalar {value: 2}}}");
  auto& tasks = *call.mutable_accept()->mutable_operations(0)->mutable_launch()->mutable_task_infos();
  const mesos::TaskInfo first = tasks[0];
  (*tasks.Add() = first).mutable_task_id()->set_value("t2");
  ASSERT_EQ(job.send(call).value().accept().operations(0).launch().task_infos_size(), 2);
  const auto refuse = [&](const std::string& task) {
    job.hear(proto<mesos::Event>("type: UPDATE update {status {task_id {value: '" + task +
                                 "'} state: TASK_ERROR source: SOURCE_MASTER reason: REASON_TASK_INVALID}}"));
    return amount_in(rig.holder(job).allocated, "cpus");
  };
  EXPECT_EQ(refuse("t1"), 3000);
  EXPECT_EQ(refuse("t2"), 0);
}

TEST(Use, AnExecutorThatWasJustLaunchedCountsThroughASnapshotUnlessItsAgentHasGone) {
  RoomRig rig("total: {cpus: 5}");
  Tenant job(rig, "job");
  ASSERT_TRUE(job.launch(job.offer("a").value(), "t", "mem:0",
                         "executor {executor_id {value: 'e'} command {value: 'x'} resources "
                         "{name: 'cpus' type: SCALAR scalar {value: 2}}}"));
  rig.cluster.mutable_get_executors();
  rig.snapshot();
  EXPECT_EQ(amount_in(rig.holder(job).allocated, "cpus"), 2000);
  rig.cluster.mutable_get_agents()->mutable_agents()->DeleteSubrange(0, 1);
  rig.snapshot();
  EXPECT_EQ(amount_in(rig.holder(job).allocated, "cpus"), 0);
}

TEST(Use, AnAbsentFrameworksExecutorIsLookedForWithinSecondsOnceSomebodyWaits) {
  RoomRig rig("total: {cpus: 5}");
  {
    Tenant job(rig, "job");
    rig.run(job, job.offer("a").value(), "t", "cpus:5");
  }
  *rig.cluster.mutable_get_executors()->add_executors() =
      proto<mesos::OperatorResponse::GetExecutors::Executor>(
          "agent_id {value: 'a'} executor_info {executor_id {value: 'e'} framework_id {value: 'job'} "
          "resources {name: 'cpus' type: SCALAR scalar {value: 1}}}");
  rig.snapshot();
  rig.pass(5s);
  EXPECT_FALSE(rig.governor->wants_snapshot(rig.now));
  Tenant waiter(rig, "waiter");
  ASSERT_FALSE(waiter.offer("c"));
  EXPECT_TRUE(rig.governor->wants_snapshot(rig.now));
  // It may have ended just before its framework returned, and the master does not repeat that news.
  const Tenant job(rig, "job");
  EXPECT_TRUE(rig.governor->wants_snapshot(rig.now));
  rig.snapshot();
  rig.pass(5s);
  EXPECT_FALSE(rig.governor->wants_snapshot(rig.now));
}

TEST(Use, WhatIsOnAnAgentThatHasYetToReturnCountsAndOffersGoOn) {
  for (const bool restart : {false, true}) {
    SCOPED_TRACE(restart);
    RoomRig rig("total: {cpus: 5}");
    {
      Tenant job(rig, "job", "role: 'db'");
      rig.run(job, job.offer("a").value(), "t", "cpus:2");
    }
    rig.cluster.mutable_get_tasks()
        ->mutable_tasks(0)
        ->mutable_resources(0)
        ->mutable_allocation_info()
        ->set_role("db");
    reserve_on_first_agent(rig, "cpus:7 cpus(db+):1");
    fail_over_without_first_agent(rig);
    if (restart) rig.start(kTotalOfFive);
    rig.snapshot();
    EXPECT_EQ(room_for_newcomer(rig), "cpus(*):2");
    rig.cluster.mutable_get_agents()->clear_recovered_agents();
    rig.add_agent("a");
    EXPECT_EQ(room_for_newcomer(rig), "cpus(*):5");
    EXPECT_FALSE(rig.archived.contains("agent_use/a"));
  }
}

TEST(Use, AReservationThatNoPollHasShownCountsWhileItsAgentHasYetToReturn) {
  RoomRig rig("total: {cpus: 5}");
  Tenant job(rig, "job", "role: 'db'");
  auto call = proto<mesos::Call>("type: ACCEPT accept {operations {type: RESERVE}}");
  *call.mutable_accept()->add_offer_ids() = job.offer("a").value().id();
  *call.mutable_accept()->mutable_operations(0)->mutable_reserve()->mutable_resources() =
      resources("cpus(db+):3");
  ASSERT_EQ(job.send(call).value().accept().operations_size(), 1);
  rig.pass(1min);
  fail_over_without_first_agent(rig);
  rig.snapshot();
  rig.governor->ledgers().reservations.agents_listed(rig.governor->view(), rig.now);
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):2");
}

TEST(Use, AReservationCountsWhenAPollIsTheFirstNewsOfANewMaster) {
  RoomRig rig("total: {cpus: 5}");
  const Tenant owner(rig, "owner", "role: 'db'");
  reserve_on_first_agent(rig, "cpus:5 cpus(db+):3");
  fail_over_without_first_agent(rig);
  rig.governor->view().take_agents(Listing(rig.cluster), {}).finish();
  EXPECT_FALSE(rig.governor->view().complete());
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):2");
}

TEST(Use, ALimitThatIsAddedWhileAFrameworkHasNoStreamCountsItsTasksOnceItHasGone) {
  RoomRig rig("per_framework: {cpus: 8}");
  {
    Tenant job(rig, "job");
    rig.run(job, job.offer("a").value(), "t", "cpus:3");
    job.session.stream_lost(false);
    rig.reload(kTotalOfFive);
    rig.pass(100ms);
  }
  rig.pass(100ms);
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):2");
}

TEST(Use, NoTaskIsChosenToBeEndedWhileItsFrameworkHasNoStream) {
  RoomRig rig("total: {cpus: 5}", ", tasks: {max_run_time: 1m}");
  Tenant job(rig, "job");
  rig.run(job, job.offer("a").value(), "t", "cpus:1");
  job.session.stream_lost(true);
  const auto is_chosen_within = [&](int ticks) {
    while (ticks-- > 0) rig.pass(1s);
    return rig.governor->ending().kills().is_ending({"job", "t"});
  };
  EXPECT_FALSE(is_chosen_within(120));
  job.subscribe();
  EXPECT_TRUE(is_chosen_within(10));
}

TEST(Use, AnAgentThatReturnsFromAPartitionWithSomethingRunningIsFollowedByASnapshot) {
  RoomRig rig("total: {cpus: 5}");
  const auto add_agent = [&](const std::string& id, const std::string& allocated) {
    auto event = proto<mesos::OperatorEvent>(
        "type: AGENT_ADDED agent_added {agent {active: true version: '1.11.0' "
        "agent_info {hostname: 'h' id {value: '" +
        id + "'}}}}");
    *event.mutable_agent_added()->mutable_agent()->mutable_allocated_resources() = resources(allocated);
    rig.governor->view().apply(event);
    return rig.governor->wants_snapshot(rig.now);
  };
  EXPECT_FALSE(add_agent("new", ""));
  EXPECT_TRUE(add_agent("back", "cpus:1"));
}

TEST(Use, ALaunchCountsAfterTheProxyAndTheMasterHaveBothFailedAtOnce) {
  RoomRig rig("total: {cpus: 5}");
  {
    Tenant job(rig, "job");
    mesos::Call call = Tenant::launch_call(job.offer("a").value(), "t", "cpus:3");
    call.mutable_framework_id()->set_value(job.name);
    OfferAnswers::Held held;
    EXPECT_TRUE(job.session.on_call(call, held, rig.now).durable);
  }
  fail_over_without_first_agent(rig);
  rig.start(kTotalOfFive);
  rig.snapshot();
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):2");
}

// Launches tasks of 0.01 CPUs, and gives the number of those that had to wait for the store.
int launch_burst(Rig& rig, Tenant& job, int tasks) {
  int waited = 0;
  for (int number = 0; number < tasks; ++number) {
    mesos::Call call = Tenant::launch_call(job.offer("a").value(), "t" + std::to_string(number), "cpus:0.01");
    call.mutable_framework_id()->set_value(job.name);
    OfferAnswers::Held held;
    waited += job.session.on_call(call, held, rig.now).durable;
    std::string text;
    job.session.on_answer(mesos::Call::ACCEPT, held, 202, text, rig.now);
  }
  return waited;
}

TEST(Use, ABurstOfLaunchesWaitsForFewWritesAndCountsAfterBothHaveFailed) {
  RoomRig rig("total: {cpus: 5}");
  {
    Tenant job(rig, "job");
    EXPECT_EQ(launch_burst(rig, job, 100), 7) << "five, the 16th and the 49th";
  }
  fail_over_without_first_agent(rig);
  for (int crashes = 0; crashes < 2; ++crashes) {
    rig.start(kTotalOfFive);
    rig.snapshot();
    rig.pass(1s);
    EXPECT_EQ(room_for_newcomer(rig), "cpus(*):3.04") << "49 tasks are stored, and a margin of 147";
  }
  rig.cluster.mutable_get_agents()->clear_recovered_agents();
  rig.add_agent("a");
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):5");
}

TEST(Use, TheMarginOfABurstGoesOnceItsLaunchesAreStored) {
  RoomRig rig("total: {cpus: 5}");
  {
    Tenant job(rig, "job");
    launch_burst(rig, job, 100);
    for (int ticks = 0; ticks < 2; ++ticks) rig.pass(100ms);
  }
  fail_over_without_first_agent(rig);
  rig.start(kTotalOfFive);
  rig.snapshot();
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):4");
}

TEST(Use, TheFirstLimitStoresWhatIsOnAnAgentThatHasYetToReturn) {
  RoomRig rig("total: {cpus: 5}");
  {
    Tenant job(rig, "job");
    rig.run(job, job.offer("a").value(), "t", "cpus:3");
  }
  rig.reload("rules: [{name: team}]");
  fail_over_without_first_agent(rig);
  rig.snapshot();
  ASSERT_FALSE(rig.archived.contains("agent_use/a"));
  rig.reload(kTotalOfFive);
  rig.pass(100ms);
  rig.start(kTotalOfFive);
  rig.snapshot();
  EXPECT_EQ(room_for_newcomer(rig), "cpus(*):2");
}

TEST(Use, OffersWaitForAgentsWhoseUseWasNeverKnown) {
  Rig rig("rules: [{name: team}]");
  for (const char* agent : {"a", "c"}) rig.add_agent(agent);
  fail_over_without_first_agent(rig);
  rig.start(kTotalOfFive);
  rig.snapshot();
  EXPECT_EQ(room_for_newcomer(rig), "nothing");
}

class UnconfirmedEnd : public ::testing::Test {
 protected:
  static constexpr const char* kPool = "pools: {ip: {items: [x]}}\n";

  void SetUp() override {
    Tenant job(rig, "job");
    rig.run(job, job.offer("a").value(), "t", "cpus:1");
  }

  void end(const std::string& how) {
    rig.cluster.clear_get_tasks();
    rig.governor->view().apply(
        proto<mesos::OperatorEvent>("type: TASK_UPDATED task_updated {framework_id {value: 'job'} state: "
                                    "TASK_KILLED status {state: TASK_KILLED "
                                    "task_id {value: 't'} " +
                                    how + "}}"));
  }

  void tear_down() {
    end("source: SOURCE_MASTER reason: REASON_FRAMEWORK_REMOVED");
    remove_at_master(rig, "job");
  }

  Milli used_after(std::chrono::seconds time) {
    for (; time > 0s; --time) rig.pass(1s);
    return rig.governor->ledgers().pools.status().at(0).used;
  }

  RoomRig rig{"total: {cpus: 5}", ", pools: {ip: {per_task: 1}}", kPool};
};

TEST_F(UnconfirmedEnd, IsNotOneThatTheExecutorReports) {
  end("source: SOURCE_EXECUTOR");
  EXPECT_EQ(used_after(0s), 0);
}

TEST_F(UnconfirmedEnd, KeepsTheShareForTwoMinutesAndFreesTheCpus) {
  tear_down();
  rig.snapshot();
  EXPECT_EQ(amount_in(rig.governor->ledgers().usage.by_rule().at("team").allocated, "cpus"), 0);
  EXPECT_EQ(used_after(118s), 1000);
  EXPECT_EQ(used_after(4s), 0);
}

TEST_F(UnconfirmedEnd, IsReportedAtOnceAndOnlyOnce) {
  tear_down();
  EXPECT_EQ(rig.ended, std::vector<std::string>{"t"});
  ASSERT_EQ(used_after(122s), 0);
  EXPECT_EQ(rig.ended.size(), 1);
}

TEST_F(UnconfirmedEnd, CountsOnlyTheTimeSinceTheAgentLastConnected) {
  tear_down();
  EXPECT_EQ(used_after(100s), 1000);
  rig.cluster.mutable_get_agents()->mutable_agents()->DeleteSubrange(0, 1);
  rig.snapshot();
  EXPECT_EQ(used_after(600s), 1000);
  rig.add_agent("a");
  EXPECT_EQ(used_after(118s), 1000);
  EXPECT_EQ(used_after(4s), 0);
}

TEST_F(UnconfirmedEnd, OutlastsARestart) {
  tear_down();
  rig.start(std::string(kPool) + kTotalOfFive);
  rig.snapshot();
  EXPECT_EQ(used_after(118s), 1000);
  EXPECT_EQ(used_after(4s), 0);
}

}  // namespace
}  // namespace mpp::testing
