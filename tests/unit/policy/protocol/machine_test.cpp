#include <fstream>
#include <sstream>

#include "tests/unit/policy/protocol/machine_rig.h"

namespace mpp::testing {
namespace {

using std::chrono::milliseconds;
using std::chrono::minutes;
using std::chrono::seconds;

const MasterAnswer kNobodyHoldsIt{403, std::string(kNotSubscribedText)};
const MasterAnswer kAnotherHoldsIt{400, "The stream ID " + std::string(kWrongStreamText)};

void list_on_grace(MachineRig& rig, bool connected = false) {
  auto& listed = *rig.listing.add_frameworks();
  listed.mutable_framework_info()->mutable_id()->set_value("f");
  listed.mutable_framework_info()->set_failover_timeout(86400);
  listed.set_connected(connected);
}

void make_absent(Wire& job) {
  job.subscribe();
  job.machine.drop_client();
  job.rig.settle();
  ASSERT_EQ(job.did(), "close");
  ASSERT_EQ(job.machine.phase(), Phase::kAbsent);
}

TEST(LifeCycle, TheManualShowsEachTransition) {
  std::ostringstream manual;
  manual << std::ifstream(MPP_SOURCE_DIR "/docs/architecture.md").rdbuf();
  for (const Transition& row : kTransitions) {
    std::string from;
    for (int number = 0; number <= static_cast<int>(Phase::kGone); ++number) {
      const auto phase = static_cast<Phase>(number);
      if ((row.from & phases(phase)) != 0) from.append(from.empty() ? "" : ", ").append(name_of(phase));
    }
    const std::string cells = "\n| " + from + " | " + std::string(name_of(row.to)) + " | ";
    EXPECT_NE(manual.str().find(cells), std::string::npos) << cells;
  }
}

TEST(Machine, AnnouncesAFrameworkOnlyWhenItsRecordIsDurable) {
  MachineRig rig;
  rig.stored = false;
  Wire job(rig);
  job.ask();
  job.subscribed();
  EXPECT_EQ(job.did(), ">SUBSCRIBE(grace) hold");
  job.machine.on_stored(rig.now);
  EXPECT_EQ(job.did(), "<SUBSCRIBED");
}

TEST(Machine, ARejectedFrameworkNeverReachesTheMaster) {
  MachineRig rig("unmatched: reject");
  Wire job(rig);
  job.ask();
  EXPECT_EQ(job.did(), "<ERROR <end(200)");
  EXPECT_EQ(job.machine.phase(), Phase::kGone);
}

TEST(Machine, AV1ClientWaitsOnlyBrieflyForALeaderAndADriverForEver) {
  MachineRig rig;
  rig.leader = false;
  Wire v1(rig), driver(rig);
  v1.ask();
  driver.ask("", kDriver);
  rig.run(minutes(1));
  EXPECT_EQ(v1.did(), "<end(503)");
  rig.leader = true;
  driver.machine.on_leader(true, rig.now);
  rig.run(milliseconds(100));
  EXPECT_EQ(driver.did(), ">SUBSCRIBE(grace)");
}

TEST(Machine, AFrameworkThatLeavesGetsItsOwnTimeoutBackAfterItsLastCall) {
  MachineRig rig;
  Wire job(rig);
  job.subscribe();
  job.kill();
  job.leave();
  EXPECT_EQ(job.did(), ">KILL");
  job.answered();
  job.answered(200);
  EXPECT_EQ(job.did(), "<202 >UPDATE_FRAMEWORK(60) close");
  EXPECT_EQ(job.machine.phase(), Phase::kGone);
}

TEST(Machine, OneThatLeavesWithNoTimeoutIsTornDown) {
  MachineRig rig;
  Wire job(rig);
  job.subscribe("");
  job.leave();
  job.answered();
  EXPECT_EQ(job.did(), ">TEARDOWN close");
  EXPECT_TRUE(rig.governor->records().empty());
}

TEST(Machine, InALargeClusterOneThatLeavesNoTasksIsTornDownWhenItsTimeoutHasRun) {
  MachineRig rig;
  for (int number = 0; number < 100; ++number) rig.add_agent("a" + std::to_string(number));
  list_on_grace(rig);
  Wire job(rig);
  job.subscribe();
  job.leave();
  rig.run(seconds(59));
  EXPECT_EQ(job.did(), "close");
  rig.run(seconds(4));
  EXPECT_EQ(job.did(), "operator-teardown");
  job.machine.on_torn_down("forbidden", rig.now);
  rig.run(minutes(2));
  job.probed(kNobodyHoldsIt);
  EXPECT_EQ(job.did(), "probe >SUBSCRIBE(60)");
}

TEST(Machine, AMasterWithoutUpdatesGetsThatTimeoutByOneMoreSubscription) {
  MachineRig rig;
  rig.version = "1.8.1";
  Wire job(rig);
  job.subscribe();
  job.leave();
  rig.run(seconds(2));
  job.probed({202});
  job.subscribed();
  EXPECT_EQ(job.did(), "probe >SUBSCRIBE(60) close-former close");
}

TEST(Machine, ACloseSoonAfterAFailureOfTheProxysKeepsTheGrace) {
  const std::pair<const char*, void (*)(Wire&)> failures[] = {
      {"a stall", [](Wire& job) { job.rig.now += seconds(2); }},
      {"an overload", [](Wire& job) { job.rig.outages.on_overload(job.rig.now); }},
      {"a server error", [](Wire& job) { job.kill(), job.answered(500); }},
      {"a late answer", [](Wire& job) { job.kill(), job.rig.run(seconds(2)), job.answered(); }},
  };
  for (const auto& [name, fail] : failures) {
    SCOPED_TRACE(name);
    MachineRig rig;
    Wire job(rig);
    job.subscribe();
    fail(job);
    (void)job.did();
    job.leave();
    EXPECT_EQ(job.did(), "close");
    EXPECT_EQ(job.machine.phase(), Phase::kAbsent);
  }
}

TEST(Machine, AV1StreamEndsWithTheMastersButTheAnswerToATeardownIsAwaited) {
  MachineRig rig;
  Wire job(rig);
  job.subscribe();
  job.call("type: TEARDOWN");
  job.kill();
  job.end_stream();
  EXPECT_EQ(job.did(), ">TEARDOWN");
  job.answered();
  EXPECT_EQ(job.did(), "<202 <400 <end(200)");
  EXPECT_TRUE(rig.governor->records().empty());
}

TEST(Machine, ADriverIsSubscribedAgainAndOnlyItsHarmlessCallsAreRepeated) {
  MachineRig rig;
  Wire job(rig);
  job.answers_count = false;
  job.subscribe("", kDriver);
  job.offer("a"), job.offer("b");
  job.call("type: ACCEPT accept {offer_ids {value: 'a'}}");
  job.kill();
  job.answered(0, "the connection broke");
  EXPECT_EQ(job.did(), "<OFFERS <OFFERS >ACCEPT >KILL <RESCIND");
  rig.run(milliseconds(100));
  job.probed({202});
  job.subscribed();
  EXPECT_EQ(job.did(), "probe >SUBSCRIBE(grace) close-former >RECONCILE >KILL");
}

TEST(Machine, AfterALostReviveTheFiltersStillCountAsSet) {
  MachineRig rig;
  Wire job(rig);
  job.subscribe("", kDriver);
  job.call("type: REVIVE");
  EXPECT_FALSE(rig.governor->records().begin()->second.filtered());
  job.answered(0, "the connection broke");
  EXPECT_TRUE(rig.governor->records().begin()->second.filtered());
}

TEST(Machine, ADriverDoesNotTakeBackWhatAnotherSchedulerHasTaken) {
  MachineRig rig;
  Wire job(rig);
  job.subscribe("", kDriver);
  job.end_stream();
  rig.run(milliseconds(100));
  job.probed(kAnotherHoldsIt);
  EXPECT_EQ(job.did(), "probe <ERROR <end(200)");
  EXPECT_TRUE(rig.governor->records().at("f").has_left_at());
}

TEST(Machine, OneThatHasLeftLetsItsSuccessorGoFirst) {
  for (const bool succeeds : {true, false}) {
    MachineRig rig;
    Wire first(rig);
    first.subscribe();
    Wire successor(rig, "f");
    successor.ask();
    first.leave();
    successor.probed({202});
    EXPECT_EQ(first.did(), "");
    succeeds ? successor.subscribed() : successor.machine.on_stream_end({401}, rig.now);
    rig.run(milliseconds(200));
    EXPECT_EQ(first.did(), succeeds ? "close" : ">UPDATE_FRAMEWORK(60)");
  }
}

TEST(Machine, OnlyARefusedUpdateAbortsADriver) {
  const struct {
    const char *version, *text, *expected;
  } cases[] = {
      {"1.11.0", "FrameworkInfo update is not valid", ">UPDATE_FRAMEWORK(grace) <ERROR"},
      {"1.11.0", "Failed to validate scheduler::Call", ">UPDATE_FRAMEWORK(grace)"},
      {"1.6.2", "", ""},
  };
  for (const auto& one : cases) {
    MachineRig rig;
    rig.version = one.version;
    Wire job(rig);
    job.answers_count = false;
    job.subscribe("", kDriver);
    job.call(
        "type: UPDATE_FRAMEWORK update_framework {framework_info {name: 'b' user: 'u' id {value: 'f'}}}");
    job.answered(400, one.text);
    EXPECT_EQ(job.did(), one.expected);
  }
}

TEST(Machine, AnAbortedDriverLosesItsOffersAndGetsNoMore) {
  MachineRig rig;
  Wire job(rig);
  job.answers_count = false;
  job.subscribe("", kDriver);
  job.offer("a");
  job.machine.on_driver_aborted(rig.now);
  job.call("type: REVIVE");
  job.answered();
  job.offer("b");
  EXPECT_EQ(job.did(), "<OFFERS <RESCIND >DECLINE(a) <RESCIND >DECLINE(b)");
}

TEST(Machine, BeforeAStopADriversOffersAreRescindedAndACrossingLaunchStillGoes) {
  MachineRig rig;
  Wire job(rig);
  job.subscribe("", kDriver);
  job.offer("a");
  EXPECT_TRUE(rig.machines.stop());
  job.offer("b");
  job.call("type: ACCEPT accept {offer_ids {value: 'a'}}");
  EXPECT_EQ(job.did(), "<OFFERS <RESCIND >ACCEPT");
}

TEST(Absence, OneThatStaysAwayGetsItsOwnTimeoutBack) {
  MachineRig rig("", {.absence_timeout = seconds(10)});
  list_on_grace(rig);
  Wire job(rig);
  make_absent(job);
  rig.run(seconds(9));
  EXPECT_EQ(job.did(), "");
  rig.run(seconds(3));
  job.probed(kNobodyHoldsIt);
  job.subscribed();
  EXPECT_EQ(job.did(), "probe >SUBSCRIBE(60) close");
  EXPECT_EQ(job.machine.phase(), Phase::kGone);
}

TEST(Absence, TimeInWhichItCouldNotReturnDoesNotCount) {
  MachineRig rig("", {.absence_timeout = seconds(10)});
  list_on_grace(rig);
  Wire job(rig);
  make_absent(job);
  rig.run(seconds(2));
  rig.now += minutes(1);  // the proxy stands still
  rig.run(seconds(5));
  rig.leader = false;
  rig.run(seconds(20));
  rig.leader = true;
  rig.run(seconds(8));
  job.withdrawn = true;
  rig.run(seconds(20));
  EXPECT_EQ(job.did(), "");
  job.withdrawn = false;
  rig.run(seconds(3));
  EXPECT_EQ(job.did(), "probe");
}

TEST(Absence, ARefusedSubscriptionDoesNotEndItAndATakenOneDoes) {
  MachineRig rig;
  Wire job(rig);
  make_absent(job);
  Wire stranger(rig, "f");
  stranger.ask();
  stranger.probed({202});
  stranger.machine.on_stream_end({401}, rig.now);
  rig.run(seconds(3));
  EXPECT_EQ(stranger.machine.phase(), Phase::kGone);
  EXPECT_EQ(job.machine.phase(), Phase::kAbsent);
  Wire owner(rig, "f");
  owner.subscribe();
  EXPECT_EQ(job.machine.phase(), Phase::kGone);
}

TEST(Absence, WithoutItsCredentialsItIsTornDownWhenItsOwnTimeoutHasRun) {
  MachineRig rig("", {.absence_timeout = seconds(10)});
  list_on_grace(rig);
  Wire job(rig);
  make_absent(job);
  rig.run(seconds(12));
  job.probed({401});
  rig.run(seconds(55));
  EXPECT_EQ(job.did(), "probe");
  rig.run(seconds(5));
  EXPECT_EQ(job.did(), "operator-teardown");
}

TEST(Absence, WithoutAListingAStreamAtTheMasterMayBeThatOfADeadProxy) {
  MachineRig rig("", {.absence_timeout = seconds(10)});
  Wire job(rig);
  make_absent(job);
  rig.run(seconds(12));
  job.probed(kAnotherHoldsIt);
  rig.run(seconds(4));
  job.probed(kNobodyHoldsIt);
  EXPECT_EQ(job.did(), "probe probe >SUBSCRIBE(60)");
}

TEST(Absence, AFrameworkIsNotGivenUpTheFirstTimeThatAMasterDoesNotKnowIt) {
  const MasterAnswer unknown{400, std::string(kNotFoundText)};
  MachineRig rig("", {.absence_timeout = seconds(10)});
  Wire job(rig);
  make_absent(job);
  rig.run(seconds(12));
  job.probed(unknown);
  rig.run(seconds(9));
  EXPECT_EQ(job.did(), "probe");
  EXPECT_EQ(job.machine.phase(), Phase::kAbsent);
  rig.run(seconds(3));
  job.probed(unknown);
  EXPECT_EQ(job.did(), "probe");
  EXPECT_TRUE(rig.governor->records().empty());
}

TEST(Absence, OneThatIsConnectedElsewhereIsLeftAlone) {
  MachineRig rig("", {.absence_timeout = seconds(10)});
  list_on_grace(rig, true);
  Wire job(rig);
  make_absent(job);
  rig.run(minutes(21));
  EXPECT_EQ(job.did(), "");
  EXPECT_EQ(job.machine.phase(), Phase::kGone);
}

}  // namespace
}  // namespace mpp::testing
