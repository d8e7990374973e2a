#include <gmock/gmock.h>

#include <random>

#include "tests/unit/policy/ending/ending_rig.h"

namespace mpp::testing {
namespace {

using namespace std::chrono_literals;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::string reclaiming(const std::string& total, const std::string& more = "") {
  return "guards: [{name: team, " + more + " limits: {total: " + total +
         ", reclaim: {among: principal, after: 1m}}}]";
}

class ReclaimRig : public EndingRig {
 public:
  ReclaimRig() : EndingRig(reclaiming("{cpus: 4}")) {
    add_agent("a", "cpus:64 mem:64");
    for (const std::string name : {"ann", "bob", "cy"}) add_framework(name, "principal: '" + name + "'");
  }

  // Each task is a second younger than the last. Their ids count on from "ann1".
  void hold(const std::string& framework, const std::vector<std::string>& tasks) {
    for (const std::string& needs : tasks) {
      run(framework, framework + std::to_string(++launched[framework]), "a", needs);
      pass(1s);
    }
  }

  // An offer to it was dropped for want of room.
  void wait(const std::string& framework) {
    auto& room = rooms[framework];
    if (!room) room = std::make_unique<Room>(process->ledgers.rooms, framework, "*", [] {});
    room->wait_for_any({{"cpus", 8000}}, now);
    (void)room->review(true, nullptr, now);
  }

  [[nodiscard]] std::string offer(const std::string& framework) const {
    const Overdraft* overdraft = rooms.at(framework)->overdraft();
    return overdraft ? amounts_text(overdraft->most) : "";
  }

  void use_offer(const std::string& framework, const std::string& needs) {
    Room& room = *rooms.at(framework);
    (void)room.note_shown(now);
    run(framework, framework + std::to_string(++launched[framework]), "a", needs);
    room.end_overdraft(Overdraft::State::kLaunched);
    room.note_launch(now);
  }

  std::map<std::string, int> launched;
  std::map<std::string, std::unique_ptr<Room>> rooms;
};

class ReclaimTest : public ::testing::Test, public ReclaimRig {};

TEST_F(ReclaimTest, ANewcomerIsOfferedItsShareAndOnlyItsLaunchEndsTheYoungestTasks) {
  hold("ann", {"cpus:1", "cpus:1", "cpus:1", "cpus:1"});
  wait("bob");
  pass(59s);
  EXPECT_EQ(offer("bob"), "");
  EXPECT_THAT(pass(2s), IsEmpty());
  EXPECT_EQ(offer("bob"), "cpus 2");
  use_offer("bob", "cpus:1");
  EXPECT_THAT(pass(1s), ElementsAre("KILL ann4"));
  EXPECT_EQ(
      killed("ann", "ann4"),
      "Ended by guard 'team': limits.reclaim takes back what a principal holds beyond its equal share of the "
      "total, now cpus 2");
  EXPECT_THAT(pass(1h), IsEmpty());
}

TEST_F(ReclaimTest, AnIdleReservationIsPartOfAShareHoweverTheTotalIsDivided) {
  hold("ann", {"cpus:1", "cpus:1", "cpus:1", "cpus:1"});
  hold("cy", {"cpus:2"});
  process->ledgers.usage.count_reserved({"*", "bob"}, {{"cpus", 3000}}, 1);
  for (const std::string among : {"principal", "framework"}) {
    reload("guards: [{name: team, limits: {total: {cpus: 9}, reclaim: {among: " + among + ", after: 1m}}}]");
    wait("bob");
    pass(61s);
    EXPECT_EQ(offer("bob"), "") << among;
  }
  process->ledgers.usage.count_reserved({"*", "bob"}, {{"cpus", 1000}}, -1);
  hold("ann", {"cpus:1"});
  wait("bob");
  pass(61s);
  EXPECT_EQ(offer("bob"), "cpus 1");
}

TEST_F(ReclaimTest, WhoDoesNotUseItsOfferEndsNothingAndWaitsAgain) {
  hold("ann", {"cpus:4"});
  wait("bob");
  pass(61s);
  rooms.at("bob")->end_overdraft(Overdraft::State::kUnused);
  wait("bob");
  EXPECT_THAT(pass(59s), IsEmpty());
  EXPECT_EQ(offer("bob"), "");
  pass(2s);
  EXPECT_EQ(offer("bob"), "cpus 2");
}

TEST_F(ReclaimTest, ALaunchThatTheMasterRefusesEndsNothing) {
  hold("ann", {"cpus:4"});
  wait("bob");
  pass(61s);
  const KnownTask task{"a", std::make_shared<const Footprint>(Footprint{"*", {{"cpus", 2000}}})};
  process->ledgers.tasks.launched({"bob", "bad"}, task, false);
  rooms.at("bob")->end_overdraft(Overdraft::State::kLaunched);
  EXPECT_THAT(pass(1s), IsEmpty());
  process->ledgers.tasks.refused({"bob", "bad"});
  EXPECT_THAT(pass(1min), IsEmpty());
}

TEST_F(ReclaimTest, WhichTasksPayForALaunch) {
  const struct {
    const char* what;
    const char* total;
    std::vector<std::string> anns, cys;
    const char* offer;
    const char* launch;
    Calls calls;
  } cases[] = {
      {"those that leave the share go first",
       "{cpus: 4}",
       {"cpus:1", "cpus:3"},
       {},
       "cpus 2",
       "cpus:1",
       {"KILL ann1"}},
      {"a larger one makes those needless",
       "{cpus: 4}",
       {"cpus:1", "cpus:3"},
       {},
       "cpus 2",
       "cpus:2",
       {"KILL ann2"}},
      {"the furthest above loses",
       "{cpus: 9}",
       {"cpus:3", "cpus:1"},
       {"cpus:4", "cpus:1"},
       "cpus 3",
       "cpus:1",
       {"KILL cy2"}},
      {"a lowered total is not made good",
       "{cpus: 2}",
       {"cpus:2", "cpus:1", "cpus:1"},
       {},
       "cpus 1",
       "cpus:1",
       {"KILL ann3"}},
      {"a volume is spared",
       "{cpus: 4}",
       {"cpus:1", "cpus:3 disk(r+)[v]:1"},
       {},
       "cpus 1",
       "cpus:1",
       {"KILL ann1"}},
      {"nothing may be ended", "{cpus: 4}", {"cpus:4 disk(r+)[v]:1"}, {}, "", "", {}},
      {"only what is short counts",
       "{cpus: 4, mem: 64}",
       {"cpus:2 mem:1", "cpus:2 mem:1", "mem:1"},
       {},
       "cpus 2, mem 32",
       "cpus:2 mem:8",
       {"KILL ann2"}},
  };
  for (const auto& one : cases) {
    SCOPED_TRACE(one.what);
    ReclaimRig rig;
    rig.reload(reclaiming(one.total));
    rig.hold("ann", one.anns);
    rig.hold("cy", one.cys);
    rig.wait("bob");
    rig.pass(61s);
    ASSERT_EQ(rig.offer("bob"), one.offer);
    if (*one.launch != '\0') rig.use_offer("bob", one.launch);
    EXPECT_EQ(rig.pass(1s), one.calls);
  }
}

TEST_F(ReclaimTest, TasksThatAreEndingForAnotherCauseAreNotEndedTwiceOver) {
  hold("ann", {"cpus:1", "cpus:1", "cpus:1", "cpus:1"});
  wait("bob");
  pass(61s);
  ASSERT_EQ(offer("bob"), "cpus 2");
  ending().kills().end({&*view().tasks().all().find({"ann", "ann1"})}, {EndRecord::EVICT, "order"}, now);
  use_offer("bob", "cpus:2");
  EXPECT_THAT(pass(1s), ElementsAre("KILL ann1", "KILL ann4"));
}

TEST_F(ReclaimTest, UseThatReturnsWhileTheOfferIsOutIsNotTakenBack) {
  hold("ann", {"cpus:1", "cpus:1", "cpus:1", "cpus:1"});
  wait("bob");
  pass(61s);
  run("cy", "returned", "a", "cpus:1");
  use_offer("bob", "cpus:1");
  EXPECT_THAT(pass(1s), ElementsAre("KILL ann4"));
}

TEST_F(ReclaimTest, AnOfferHasNoResourceThatOnlyANeedOfAnotherWouldFree) {
  reload(reclaiming("{cpus: 6, mem: 30}"));
  hold("ann", {"cpus:1 mem:15", "cpus:1 mem:14"});
  hold("cy", {"cpus:4 mem:1"});
  present.erase("cy");
  wait("bob");
  pass(61s);
  EXPECT_EQ(offer("bob"), "");
}

TEST_F(ReclaimTest, AnExecutorThatHoldsWhatIsNeededGoesWithAllItsTasks) {
  reload(reclaiming("{mem: 32}"));
  run_on_executor("ann", "e", {"one", "two"}, false);
  *state.mutable_get_executors()->add_executors() = proto<mesos::OperatorResponse::GetExecutors::Executor>(
      "agent_id {value: 'a'} executor_info {executor_id {value: 'e'} framework_id {value: 'ann'} "
      "resources {name: 'mem' type: SCALAR scalar {value: 32}}}");
  snapshot();
  wait("bob");
  pass(61s);
  ASSERT_EQ(offer("bob"), "mem 16");
  use_offer("bob", "mem:8");
  EXPECT_THAT(pass(1s), ElementsAre("KILL one", "KILL two"));
}

TEST_F(ReclaimTest, ATaskThatHoldsWhatIsNeededGoesWithoutTheOthersOnItsExecutor) {
  reload(reclaiming("{mem: 32}"));
  for (const char* id : {"big1", "big2"}) run("ann", id, "a", "mem:16", "executor_id {value: 'e'}");
  pass(1s);
  run_on_executor("ann", "e", {"small"}, false);
  wait("bob");
  pass(61s);
  use_offer("bob", "mem:16");
  EXPECT_THAT(pass(1s), ElementsAre("KILL big2"));
}

TEST_F(ReclaimTest, AnEvictedTaskWhoseFrameworkIsAwayStillCounts) {
  reload(reclaiming("{cpus: 3}"));
  hold("ann", {"cpus:1", "cpus:1"});
  hold("cy", {"cpus:1"});
  present.erase("cy");
  ending().kills().end({&*view().tasks().all().find({"cy", "cy1"})}, {EndRecord::EVICT, "order"}, now);
  wait("bob");
  pass(61s);
  ASSERT_EQ(offer("bob"), "cpus 1");
  use_offer("bob", "cpus:1");
  EXPECT_THAT(pass(1s), ElementsAre("KILL ann2"));
}

TEST_F(ReclaimTest, AReservationFromTheOfferIsPaidForWholeThoughAnotherFrameworkSharesIt) {
  reload("guards: [{name: team, limits: {total: {cpus: 8}, reclaim: {among: framework, after: 1m}}}]");
  add_framework("twin", "principal: 'bob'");
  hold("ann", {"cpus:5", "cpus:1", "cpus:1"});
  hold("twin", {"cpus:1"});
  wait("bob");
  pass(61s);
  process->ledgers.usage.count_reserved({"*", "bob"}, {{"cpus", 2000}}, 1);
  rooms.at("bob")->end_overdraft(Overdraft::State::kLaunched);
  EXPECT_THAT(pass(31s), ElementsAre("KILL ann2", "KILL ann3"));
}

TEST_F(ReclaimTest, TasksFromBeforeAPerTaskPoolAreEndedForItsShares) {
  hold("ann", {"cpus:1", "cpus:1", "cpus:1", "cpus:1"});
  reload("pools: {seats: {amount: 10}}\nrules: [{name: all, pools: {seats: {per_task: 1}}}]\n" +
         reclaiming("{seats: 4}"));
  wait("bob");
  pass(61s);
  EXPECT_EQ(offer("bob"), "seats 2");
}

TEST_F(ReclaimTest, AnExceptionSparesATaskAndAFrameworkThatIsAwayLosesNone) {
  reload(reclaiming("{cpus: 4}", "except: [{task: ann2}],"));
  hold("ann", {"cpus:2", "cpus:2"});
  present.erase("ann");
  wait("bob");
  pass(2min);
  EXPECT_EQ(offer("bob"), "");
  present.insert("ann");
  pass(2s);
  use_offer("bob", "cpus:2");
  EXPECT_THAT(pass(1s), ElementsAre("KILL ann1"));
}

TEST_F(ReclaimTest, NoOfferIsOutWhileAKillIsAndAFrameworkLosesTasksOnceInAfter) {
  reload(reclaiming("{cpus: 3}"));
  hold("ann", {"cpus:1", "cpus:1", "cpus:1"});
  wait("bob");
  wait("cy");
  pass(61s);
  EXPECT_EQ(offer("bob") + '/' + offer("cy"), "cpus 1/");
  use_offer("bob", "cpus:1");
  EXPECT_THAT(pass(1s), ElementsAre("KILL ann3"));
  killed("ann", "ann3");
  pass(55s);
  EXPECT_EQ(offer("cy"), "");
  pass(7s);
  use_offer("cy", "cpus:1");
  EXPECT_THAT(pass(1s), ElementsAre("KILL ann2"));
}

TEST_F(ReclaimTest, AKillOnAnAgentThatBecomesUnreachableHoldsUpNoOtherOffer) {
  hold("ann", {"cpus:1", "cpus:1", "cpus:1", "cpus:1"});
  wait("bob");
  pass(61s);
  use_offer("bob", "cpus:1");
  EXPECT_THAT(pass(1s), ElementsAre("KILL ann4"));
  auto& tasks = *state.mutable_get_tasks();
  *tasks.add_unreachable_tasks() = tasks.tasks(3);
  tasks.mutable_unreachable_tasks(0)->set_state(mesos::TASK_UNREACHABLE);
  tasks.mutable_tasks()->DeleteSubrange(3, 1);
  snapshot();
  wait("cy");
  pass(62s);
  EXPECT_NE(offer("cy"), "");
}

TEST_F(ReclaimTest, ACrashAfterTheLaunchEndsWhatWasDueAndNoMore) {
  hold("ann", {"cpus:1", "cpus:1", "cpus:1", "cpus:1"});
  wait("bob");
  pass(61s);
  use_offer("bob", "cpus:1");
  for (int crashes = 0; crashes < 3; ++crashes) {
    rooms.clear();
    restart();
    EXPECT_THAT(pass(1s), ElementsAre("KILL ann4"));
  }
}

TEST_F(ReclaimTest, AnAuditedTotalReportsWhatItWouldEnd) {
  reload(reclaiming("{cpus: 4}", "mode: audit,"));
  hold("ann", {"cpus:1", "cpus:1", "cpus:1", "cpus:1"});
  hold("bob", {"cpus:1"});
  EXPECT_THAT(pass(10min), IsEmpty());
  EXPECT_THAT(findings, ElementsAre("audit team reclaim ann4"));
}

// Each framework always wants another task of its one size.
TEST(Reclaim, TheKillingStopsWhileDemandStaysTheSame) {
  std::size_t all_kills = 0;
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    ReclaimRig rig;
    const Milli total = 1000 * static_cast<Milli>(4 + random() % 9);
    rig.reload(reclaiming("{cpus: " + milli_text(total) + "}"));
    std::map<std::string, Milli> sizes;
    for (const auto& [name, record] : rig.records) sizes[name] = 500 * static_cast<Milli>(1 + random() % 8);
    const auto used = [&] {
      Milli sum = 0;
      for (const auto& [key, task] : rig.view().tasks().all()) sum += task.footprint->amounts.at("cpus");
      return sum;
    };
    int last_kill = 0;
    for (int step = 0; step < 60; ++step) {
      for (const auto& [name, size] : sizes) {
        const std::string needs = "cpus:" + milli_text(size);
        const Overdraft* offer = rig.rooms.contains(name) ? rig.rooms.at(name)->overdraft() : nullptr;
        if (offer && offer->most.at("cpus") >= size) {
          rig.use_offer(name, needs);
        } else if (offer) {
          rig.rooms.at(name)->end_overdraft(Overdraft::State::kUnused);
        }
        while (used() + size <= total) rig.run(name, name + std::to_string(++rig.launched[name]), "a", needs);
        rig.wait(name);
      }
      ASSERT_LE(used(), total + total / 2);
      rig.now += 20s;
      for (const std::string& call : rig.pass(300ms)) {
        const std::string task = call.substr(call.find(' ') + 1);
        rig.killed(task.substr(0, task.find_first_of("0123456789")), task);
        last_kill = step;
        ++all_kills;
      }
      ASSERT_LE(used(), total);
    }
    EXPECT_LT(last_kill, 45);
  }
  EXPECT_GT(all_kills, 30);
}

}  // namespace
}  // namespace mpp::testing
