#include <gmock/gmock.h>

#include "tests/unit/policy/ending/ending_rig.h"

namespace mpp::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

class RunTimeTest : public ::testing::Test, public EndingRig {
 protected:
  RunTimeTest() : EndingRig("guards: [{name: short, tasks: {max_run_time: 1m}, message: Use the queue}]") {
    add_agent("a", "cpus:8");
    add_framework("f");
  }

  void order(const std::vector<TaskKey>& tasks, const std::string& name = "night") {
    ending().evict(std::make_shared<const OrderNote>(OrderNote{name, "ann", "a crash loop"}), tasks, now);
  }
};

TEST_F(RunTimeTest, ATaskIsEndedWhenDueAndItsFrameworkIsToldWhy) {
  run("f", "t");
  EXPECT_THAT(pass(60s), IsEmpty());
  EXPECT_THAT(pass(1s), ElementsAre("KILL t"));
  EXPECT_EQ(tell("f", "t", "state: TASK_KILLING"), "as Mesos says");
  EXPECT_EQ(killed("f", "t"),
            "Ended by guard 'short': the task has run for longer than tasks.max_run_time, 1m. Use the queue");
  EXPECT_THAT(pass(1h), IsEmpty());
  EXPECT_THAT(findings, ElementsAre("short max_run_time t"));
  EXPECT_THAT(archived,
              ElementsAre(::testing::Key(HasSubstr("former_policy/")), ::testing::Key("framework/f")))
      << "only the framework and its policy are left";
}

TEST_F(RunTimeTest, ATaskCountsFromItsLaunchWhateverItsAgentsClockSays) {
  mesos::Call::Accept accept = proto<mesos::Call::Accept>(
      "operations {type: LAUNCH launch {task_infos {name: 't' task_id {value: 't'} agent_id {value: 'a'}}}}");
  ending().kills().on_accept("f", accept);
  pass(1s);
  run("f", "t", "a", "cpus:1", "statuses {task_id {value: 't'} state: TASK_RUNNING timestamp: 1}");
  EXPECT_THAT(pass(58s), IsEmpty());
  EXPECT_THAT(pass(3s), ElementsAre("KILL t"));
}

TEST_F(RunTimeTest, ATaskWhoseStatusHasNoTimeCountsFromWhenItIsListed) {
  run("f", "t", "a", "cpus:1", "statuses {task_id {value: 't'} state: TASK_RUNNING}");
  EXPECT_THAT(pass(60s), IsEmpty());
  EXPECT_THAT(pass(1s), ElementsAre("KILL t"));
}

TEST_F(RunTimeTest, AKillIsRepeatedAcrossARestartAndCountedOnce) {
  run("f", "t");
  EXPECT_THAT(pass(61s), ElementsAre("KILL t"));
  EXPECT_THAT(pass(3s), ElementsAre("KILL t"));
  restart();
  EXPECT_THAT(pass(1s), ElementsAre("KILL t"));
  EXPECT_THAT(killed("f", "t"), HasSubstr("'short'"));
  EXPECT_EQ(findings.size(), 1);
}

TEST_F(RunTimeTest, TheLaunchTimeOutlastsARestartAndPredatesTheKey) {
  reload("rules: []");
  run("f", "staging");
  pass(50s);
  restart();
  reload("rules: [{name: short, tasks: {max_run_time: 1m}}]");
  EXPECT_THAT(pass(10s), IsEmpty());
  EXPECT_THAT(pass(1s), ElementsAre("KILL staging"));
}

TEST_F(RunTimeTest, ATaskThatTookAnEndedOnesIdUnseenCountsFromItsOwnStart) {
  for (const bool restarts : {true, false}) {
    SCOPED_TRACE(restarts);
    run("f", "t");
    pass(40s);
    view().lose();
    pass(10s);
    mesos::Task& former = *state.mutable_get_tasks()->add_completed_tasks() = state.get_tasks().tasks(0);
    former.set_state(mesos::TASK_FINISHED);
    mesos::TaskStatus& end = *former.add_statuses() =
        proto<mesos::TaskStatus>("task_id {value: 't'} state: TASK_FINISHED source: SOURCE_EXECUTOR");
    end.set_timestamp(to_seconds((now - 1s).time_since_epoch()));
    restarts ? restart() : snapshot();
    EXPECT_THAT(pass(30s), IsEmpty());
    restart();
    EXPECT_THAT(pass(30s), IsEmpty());
    EXPECT_THAT(pass(1s), ElementsAre("KILL t"));
    killed("f", "t");
  }
}

TEST_F(RunTimeTest, AnEndedNamesakeWithAFalseTimeDoesNotRestartATasksClock) {
  run("f", "t");
  mesos::Task& former = *state.mutable_get_tasks()->add_completed_tasks() = state.get_tasks().tasks(0);
  former.set_state(mesos::TASK_FINISHED);
  mesos::TaskStatus& end = *former.add_statuses() =
      proto<mesos::TaskStatus>("task_id {value: 't'} state: TASK_FINISHED source: SOURCE_EXECUTOR");
  end.set_timestamp(to_seconds((now + 10s).time_since_epoch()));
  pass(30s);
  snapshot();
  end.set_timestamp(end.timestamp() * 1000);
  restart();
  EXPECT_THAT(pass(31s), ElementsAre("KILL t"));
}

TEST_F(RunTimeTest, NothingIsEndedWhileTheFrameworkIsAwayOrTheViewIsIncomplete) {
  run("f", "t");
  run("bypassing", "b");
  present.clear();
  EXPECT_THAT(pass(2min), IsEmpty());
  EXPECT_EQ(ending().run_times().overdue().at("short").tasks, 1);
  present.insert("f");
  view().lose();
  EXPECT_THAT(pass(1min), IsEmpty());
  state.mutable_get_agents()->add_recovered_agents()->mutable_id()->set_value("returning");
  snapshot();
  EXPECT_THAT(pass(1min), IsEmpty());
  state.mutable_get_agents()->clear_recovered_agents();
  snapshot();
  EXPECT_THAT(pass(1s), ElementsAre("KILL t"));
}

TEST_F(RunTimeTest, WhatIsEndedUnderEachPolicy) {
  Peer unreadable;
  unreadable.set_opaque_credentials(true);
  add_framework("doubt", "", unreadable);
  run("f", "job");
  run("f", "db", "a", "disk(r+)[v]:1");
  run("doubt", "other");
  const struct {
    const char* policy;
    Calls calls;
  } cases[] = {
      {"guards: [{name: g, match: {principal: ann}, tasks: {max_run_time: 1s}}]", {}},
      {"rules: [{name: r, match: {principal: ann}, tasks: {max_run_time: 1s}}]", {}},
      {"guards: [{name: g, except: [{principal: ann}, {name: f}], tasks: {max_run_time: 1s}}]", {}},
      {"guards: [{name: g, from: 2027-01-16, tasks: {max_run_time: 1s}}]", {}},
      {"guards: [{name: g, until: 2027-01-14, tasks: {max_run_time: 1s}}]", {}},
      {"guards: [{name: g, from: 2027-01-15, except: [{task: [j*, other]}], tasks: {max_run_time: 1s}}]",
       {"KILL db"}},
  };
  for (const auto& one : cases) {
    reload(one.policy);
    EXPECT_EQ(pass(2s), one.calls) << one.policy;
  }
}

TEST_F(RunTimeTest, ATaskInARoleThatItsFrameworkHasLeftIsEndedToo) {
  reload("guards: [{name: g, match: {role: batch}, tasks: {max_run_time: 1s}}]");
  mesos::Task& task = *state.mutable_get_tasks()->add_tasks();
  task = proto<mesos::Task>(R"(name: 't' task_id {value: 't'} framework_id {value: 'f'} agent_id {value: 'a'}
      state: TASK_RUNNING resources {name: 'cpus' type: SCALAR scalar {value: 1} allocation_info {role: 'batch'}})");
  snapshot();
  EXPECT_THAT(pass(2s), ElementsAre("KILL t"));
}

TEST_F(RunTimeTest, AnAuditedKeyReportsEachTaskOnce) {
  reload(
      "rules: [{name: rule, mode: audit, tasks: {max_run_time: 1s}}]\n"
      "guards: [{name: guard, mode: audit, tasks: {max_run_time: 2s}}]");
  run("f", "t");
  EXPECT_THAT(pass(1min), IsEmpty());
  EXPECT_THAT(findings, ElementsAre("audit rule max_run_time t", "audit guard max_run_time t"));
}

TEST_F(RunTimeTest, ANewTaskWithAnEndedOnesIdStartsAfresh) {
  run("f", "t");
  EXPECT_THAT(pass(61s), ElementsAre("KILL t"));
  // The view misses both the end and the launch, and only a snapshot follows.
  tell("f", "t", "state: TASK_KILLED");
  launch("f", "", {"t"}, false);
  EXPECT_THAT(pass(10s), IsEmpty());
  snapshot();
  EXPECT_THAT(pass(50s), IsEmpty());
  EXPECT_THAT(pass(1s), ElementsAre("KILL t"));
}

TEST_F(RunTimeTest, ARefusedLaunchWithARunningTasksIdGainsNoTime) {
  run("f", "t");
  pass(50s);
  launch("f", "", {"t"}, false);
  tell("f", "t", "state: TASK_ERROR source: SOURCE_MASTER reason: REASON_TASK_INVALID");
  restart();
  EXPECT_THAT(pass(11s), ElementsAre("KILL t"));
}

TEST_F(RunTimeTest, AnExecutorIsShutDownWithItsLastTaskUnlessItIsGivenAnother) {
  run_on_executor("f", "e", {"one", "two"}, false);
  EXPECT_THAT(pass(61s), ElementsAre("KILL one", "KILL two"));
  killed("f", "one");
  EXPECT_THAT(own_calls(), IsEmpty());
  killed("f", "two");
  EXPECT_THAT(own_calls(), ElementsAre("SHUTDOWN e"));

  run_on_executor("f", "kept", {"three"}, false);
  process->ledgers.executors.ended("f", "a", "e", now);
  EXPECT_THAT(pass(61s), ElementsAre("KILL three"));
  launch("f", "kept", {"four"}, false);
  killed("f", "three");
  EXPECT_THAT(pass(10s), IsEmpty());
}

TEST_F(RunTimeTest, ATaskGroupIsOneUnitAlsoAfterARestart) {
  reload("guards: [{name: g, except: [{task: db}], tasks: {max_run_time: 1m}}]");
  run_on_executor("f", "e", {"db", "sidecar"}, true);
  run_on_executor("f", "e", {"x", "y"}, true);
  pass(2s);
  restart();
  EXPECT_EQ(ending().with_groups({{"f", "y"}, {"f", "gone"}}),
            (std::vector<TaskKey>{{"f", "x"}, {"f", "y"}}));
  EXPECT_THAT(pass(59s), ElementsAre("KILL x", "KILL y"));
}

TEST_F(RunTimeTest, AnOrderWaitsForItsFrameworkAndOutlastsARestart) {
  reload("rules: []");
  run("f", "listed");
  run("f", "other");
  present.clear();
  order({{"f", "listed"}});
  restart();
  EXPECT_THAT(pass(1h), IsEmpty());
  present.insert("f");
  EXPECT_THAT(pass(1s), ElementsAre("KILL listed"));
  EXPECT_EQ(killed("f", "listed"), "Ended by order 'night': a crash loop");

  order({{"f", "other"}});
  ending().keep_evictions([](const std::string& /*order*/) { return false; });
  EXPECT_THAT(pass(1min), IsEmpty());
}

TEST_F(RunTimeTest, ALaterOrderThatIsLiftedSparesNoTaskOfAnEarlierOne) {
  reload("rules: []");
  run("f", "both");
  run("f", "later-only");
  order({{"f", "both"}});
  order({{"f", "both"}, {"f", "later-only"}}, "later");
  ending().keep_evictions([](const std::string& name) { return name == "night"; });
  EXPECT_THAT(pass(1s), ElementsAre("KILL both"));
}

TEST_F(RunTimeTest, AnExecutorsTimeIsKeptWhileItRuns) {
  run_on_executor("f", "e", {"t"}, false);
  const Time start = now;
  pass(5s);
  restart();
  EXPECT_EQ(ending().first_known().executor({"f", "a", "e"}), start);
  pass(2s);
  EXPECT_EQ(ending().first_known().executor({"f", "a", "e"}), std::nullopt) << "the master does not list it";
}

}  // namespace
}  // namespace mpp::testing
