#include "tests/unit/policy/protocol/machine_rig.h"

namespace mpp::testing {
namespace {

constexpr std::chrono::milliseconds kHalfASecond{500};
constexpr const char* kTwoASecond = "guards: [{name: g, calls_per_second: 2}]";

TEST(CallRate, CallsBeyondTheRateWaitInOrderAndNoneIsDropped) {
  MachineRig rig(kTwoASecond);
  Wire job(rig);
  job.subscribe();
  job.kill(), job.reconcile("x"), job.reconcile("y"), job.call("type: TEARDOWN");
  for (const char* next : {">KILL", ">RECONCILE(x)", ">RECONCILE(y)", ">TEARDOWN"}) {
    EXPECT_EQ(job.did(), next);
    job.answered();
    (void)job.did();
    rig.run(kHalfASecond);
  }
}

TEST(CallRate, TheLowestRateOfTheRuleAndTheEnforcedGuardsApplies) {
  MachineRig rig(
      "rules: [{name: r, calls_per_second: 9}]\n"
      "guards: [{name: g, calls_per_second: 5}, {name: a, mode: audit, calls_per_second: 1},"
      " {name: e, calls_per_second: 2, except: [{user: u}]}]");
  Wire job(rig);
  job.subscribe();
  EXPECT_EQ(job.machine.session()->terms()->call_limiter->name, "g");
}

TEST(CallRate, ItBindsAFrameworkWithNoRoleAndOneThatAReloadHasRejected) {
  for (const bool rejected : {false, true}) {
    MachineRig rig(kTwoASecond);
    Wire job(rig);
    job.subscribe(rejected ? "" : "capabilities {type: MULTI_ROLE}");
    if (rejected) rig.reload(std::string(kTwoASecond) + "\nunmatched: reject");
    rig.run(kHalfASecond);
    job.answered();
    (void)job.did();
    job.kill(), job.kill();
    EXPECT_EQ(job.did(), ">KILL");
  }
}

TEST(CallRate, AReloadOrAStopLetsWaitingCallsGo) {
  for (const bool stops : {false, true}) {
    MachineRig rig("guards: [{name: g, calls_per_second: 0.001}]");
    Wire job(rig);
    job.subscribe();
    job.kill(), job.kill();
    stops ? void(rig.machines.stop()) : rig.reload("");
    rig.run(2 * kHalfASecond);
    EXPECT_EQ(job.did(), ">KILL >KILL");
  }
}

TEST(MasterRateLimits, TheyBindADriverAndNoV1Client) {
  for (const std::string peer : {kDriver, ""}) {
    MachineRig rig;
    ASSERT_TRUE(rig.machines.rate_limits().set("aggregate_default_qps: 2"));
    Wire job(rig);
    job.subscribe("", peer);
    job.kill(), job.kill(), job.kill();
    rig.run(kHalfASecond);
    EXPECT_EQ(job.did(), peer.empty() ? ">KILL >KILL >KILL" : ">KILL >KILL");
  }
}

TEST(MasterRateLimits, ACallPastTheCapacityAbortsTheDriver) {
  MachineRig rig;
  ASSERT_TRUE(rig.machines.rate_limits().set("limits { qps: 2 principal: 'p' capacity: 2 }"));
  Wire job(rig);
  job.answers_count = false;
  job.subscribe("principal: 'p'", kDriver);
  job.kill(), job.kill(), job.kill();
  EXPECT_EQ(job.did(), ">KILL");
  job.kill();
  EXPECT_EQ(job.did(), "<ERROR");
}

TEST(MasterRateLimits, APrincipalHasOneLimitAndAllOthersShareTheDefault) {
  MasterRateLimits limits;
  ASSERT_TRUE(limits.set(
      "limits { qps: 1 principal: 'slow' } limits { principal: 'free' } aggregate_default_qps: 4"));
  const Time now(std::chrono::hours(1));
  const auto wait = [&](const std::string& info) {
    return to_seconds(
        std::max(now,
                 limits.take_turn(proto<mesos::FrameworkInfo>("name: 'n' user: 'u' " + info), now).time) -
        now);
  };
  const std::vector<double> waits = {wait("principal: 'slow'"),
                                     wait("principal: 'slow'"),
                                     wait("principal: 'free'"),
                                     wait("principal: 'free'"),
                                     wait(""),
                                     wait("principal: 'other'")};
  EXPECT_EQ(waits, (std::vector<double>{0, 1, 0, 0, 0, 0.25}));
}

}  // namespace
}  // namespace mpp::testing
