#include "policy/protocol/driver_machine.h"

#include <gtest/gtest.h>

#include <functional>
#include <set>

namespace mpp::testing::driver {
namespace {

using namespace std::chrono_literals;
using enum DriverPhase;
using enum DriverAction;
using Todo = DriverMachine::Todo;
using HangUp = DriverMachine::HangUp;

constexpr const char* kPid = "scheduler@10.0.0.1:1";
constexpr const char* kOtherPid = "scheduler@10.0.0.2:1";

DriverRequest request_of(mesos::Call::Type type, const std::string& id) {
  DriverRequest request;
  request.call.set_type(type);
  if (!id.empty()) request.call.mutable_framework_id()->set_value(id);
  return request;
}

DriverRequest subscribe_as(const std::string& id, std::size_t fingerprint = 1, bool force = false) {
  DriverRequest request = request_of(mesos::Call::SUBSCRIBE, id);
  mesos::FrameworkInfo& info = *request.call.mutable_subscribe()->mutable_framework_info();
  info.set_name("message " + std::to_string(fingerprint));
  if (!id.empty()) info.mutable_id()->set_value(id);
  request.fingerprint = fingerprint;
  request.force = force;
  return request;
}

FrameworkRegistry::Records stored_for(const std::string& pid) {
  FrameworkRegistry::Records records;
  records["f"].mutable_peer()->set_driver_pid(pid);
  return records;
}

// The driver of the stored framework "f", brought into a phase by the shortest way.
struct Driver {
  explicit Driver(DriverPhase phase) {
    if (phase == kOutOfReach || phase == kRedialling || phase == kResumed || phase == kHungUp) {
      (void)machine.resume("f");
    } else {
      (void)machine.subscribe(subscribe_as("f"));
    }
    if (phase == kOutOfReach) (void)machine.on_hang_up(HangUp::kUnreachable);
    if (phase != kOutOfReach && phase != kRedialling && phase != kDialling) (void)machine.on_open();
    if (phase == kHungUp) (void)machine.on_hang_up(HangUp::kClosed);
    if (phase == kRegistered || phase == kReplacing) (void)subscribed();
    if (phase == kReplacing) (void)machine.subscribe(subscribe_as("f"));
    EXPECT_EQ(machine.phase(), phase);
  }
  Todo subscribed() { return machine.on_subscribed(subscribe_as("f").call.framework_id(), now); }

  FrameworkRegistry::Records records = stored_for(kPid);
  DriverMachine machine{records, kPid};
  Time now = Time() + 1h;
};

const std::map<std::string, std::function<Todo(Driver&)>> kInputs = {
    {"SUBSCRIBE", [](Driver& d) { return d.machine.subscribe(subscribe_as("f", 2)); }},
    {"call", [](Driver& d) { return d.machine.on_call(); }},
    {"open", [](Driver& d) { return d.machine.on_open(); }},
    {"closed", [](Driver& d) { return d.machine.on_hang_up(HangUp::kClosed); }},
    {"refused", [](Driver& d) { return d.machine.on_hang_up(HangUp::kRefused); }},
    {"unreachable", [](Driver& d) { return d.machine.on_hang_up(HangUp::kUnreachable); }},
    {"404", [](Driver& d) { return d.machine.on_no_actor(); }},
    {"SUBSCRIBED", [](Driver& d) { return d.subscribed(); }},
    {"timer", [](Driver& d) { return d.machine.on_timer(); }},
    {"stalled", [](Driver& d) { return d.machine.detach(); }},
    {"ended", [](Driver& d) { return d.machine.leave(); }},
};

struct Step {
  DriverPhase from;
  const char* input;
  DriverPhase to;
  Todo todo = {};
};

void expect_steps(const std::vector<Step>& steps, const std::function<void(Driver&)>& before = {}) {
  for (const Step& step : steps) {
    SCOPED_TRACE(std::string(step.input) + " in phase " + std::to_string(static_cast<int>(step.from)));
    Driver driver(step.from);
    if (before) before(driver);
    EXPECT_EQ(kInputs.at(step.input)(driver), step.todo);
    EXPECT_EQ(driver.machine.phase(), step.to);
  }
}

TEST(DriverMachine, EachPhaseTakesEachInputThatCanComeInIt) {
  expect_steps({
      {kOutOfReach, "SUBSCRIBE", kDialling, {kDial}},
      {kOutOfReach, "call", kResumed, {kDial, kResume}},
      {kOutOfReach, "timer", kRedialling, {kDial}},

      {kRedialling, "SUBSCRIBE", kDialling, {kDial}},
      {kRedialling, "call", kResumed, {kDial, kResume}},
      {kRedialling, "open", kResumed, {kResume}},
      {kRedialling, "refused", kGone, {kLogExit, kResume, kLeave}},
      {kRedialling, "unreachable", kOutOfReach, {kDetach, kSetTimer}},

      {kResumed, "SUBSCRIBE", kReplacing, {kDial}},
      {kResumed, "call", kResumed},
      {kResumed, "open", kResumed},
      {kResumed, "closed", kHungUp, {kSetTimer}},
      {kResumed, "refused", kHungUp, {kSetTimer}},
      {kResumed, "unreachable", kOutOfReach, {kDetach, kSetTimer}},
      {kResumed, "404", kGone, {kLogExit, kLeave}},
      {kResumed, "SUBSCRIBED", kResumed},
      {kResumed, "timer", kResumed},
      {kResumed, "stalled", kOutOfReach, {kDetach, kSetTimer}},
      {kResumed, "ended", kGone, {kLeave}},

      {kDialling, "SUBSCRIBE", kDialling, {kDial}},
      {kDialling, "call", kDialling},
      {kDialling, "open", kSubscribing, {kSubscribe}},
      {kDialling, "refused", kGone, {kLeave}},
      {kDialling, "unreachable", kGone, {kLeave}},
      {kDialling, "timer", kDialling},
      {kDialling, "ended", kGone, {kLeave}},

      {kReplacing, "SUBSCRIBE", kReplacing, {kDial}},
      {kReplacing, "call", kReplacing},
      {kReplacing, "open", kSubscribing, {kSubscribe}},
      {kReplacing, "refused", kHungUp, {kSetTimer}},
      {kReplacing, "unreachable", kOutOfReach, {kDetach, kSetTimer}},
      {kReplacing, "SUBSCRIBED", kReplacing},
      {kReplacing, "timer", kReplacing},
      {kReplacing, "ended", kGone, {kLeave}},

      {kSubscribing, "SUBSCRIBE", kReplacing, {kDial}},
      {kSubscribing, "call", kSubscribing},
      {kSubscribing, "closed", kHungUp, {kSetTimer}},
      {kSubscribing, "404", kSubscribing},
      {kSubscribing, "SUBSCRIBED", kRegistered, {kSendReregistered}},
      {kSubscribing, "timer", kSubscribing},
      {kSubscribing, "stalled", kOutOfReach, {kDetach, kSetTimer}},
      {kSubscribing, "ended", kGone, {kLeave}},

      {kRegistered, "SUBSCRIBE", kReplacing, {kDial}},
      {kRegistered, "call", kRegistered},
      {kRegistered, "closed", kHungUp, {kSetTimer}},
      {kRegistered, "404", kRegistered},
      {kRegistered, "timer", kRegistered},
      {kRegistered, "stalled", kOutOfReach, {kDetach, kSetTimer}},
      {kRegistered, "ended", kGone, {kLeave}},

      {kHungUp, "call", kHungUp},
      {kHungUp, "SUBSCRIBED", kHungUp},
      {kHungUp, "timer", kGone, {kSendDisconnected, kLeave}},
      {kHungUp, "ended", kGone, {kLeave}},
  });
}

TEST(DriverMachine, AFrameworkThatWasRemovedOrLeftOrFailedOverIsNotResumed) {
  const std::vector<Step> steps = {
      {kOutOfReach, "call", kOutOfReach},
      {kOutOfReach, "timer", kGone, {kLeave}},
      {kRedialling, "call", kRedialling},
      {kRedialling, "open", kGone, {kLeave}},
      {kRedialling, "refused", kGone, {kLogExit, kLeave}},
  };
  expect_steps(steps, [](Driver& d) { d.records.clear(); });
  expect_steps(steps, [](Driver& d) { d.records["f"].set_left_at(1); });
  expect_steps(steps, [](Driver& d) { d.records = stored_for(kOtherPid); });
}

TEST(DriverMachine, OnlyADriverWithAPresentSubscriptionGetsEvents) {
  for (const DriverPhase phase : {kResumed, kSubscribing, kRegistered})
    EXPECT_TRUE(Driver(phase).machine.takes_events());
  for (const DriverPhase phase : {kOutOfReach, kRedialling, kDialling, kReplacing, kHungUp})
    EXPECT_FALSE(Driver(phase).machine.takes_events());
}

TEST(DriverMachine, TellsARepeatedSubscribeFromANewOne) {
  const struct {
    const char* name;
    DriverPhase phase;
    Duration later;
    DriverRequest request;
    bool repeat;
  } cases[] = {
      {"the same, during the dial", kDialling, 1h, subscribe_as("f"), true},
      {"the same, during a later dial", kReplacing, 1h, subscribe_as("f"), true},
      {"the same, before the answer", kSubscribing, 1h, subscribe_as("f"), true},
      {"another, before the answer", kSubscribing, 0s, subscribe_as("f", 2), false},
      {"the same, crossing the answer", kRegistered, 4999ms, subscribe_as("f"), true},
      {"the same, after the answer", kRegistered, 5s, subscribe_as("f"), false},
      {"the same with force, at any time", kRegistered, 1h, subscribe_as("f", 1, true), true},
      {"another with force", kRegistered, 0s, subscribe_as("f", 2, true), false},
      {"any without an id", kRegistered, 1h, subscribe_as("", 2), true},
      {"the first of a resumed driver", kResumed, 0s, subscribe_as(""), false},
      {"the first of one being dialled again", kRedialling, 0s, subscribe_as(""), false},
      {"the first of one out of reach", kOutOfReach, 0s, subscribe_as(""), false},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const Driver driver(c.phase);
    EXPECT_EQ(driver.machine.is_repeat(c.request, driver.now + c.later), c.repeat);
    EXPECT_EQ(driver.machine.answer(), c.phase == kRegistered ? Todo{kSendReregistered} : Todo());
  }
}

TEST(DriverMachine, ANewDriverIsReregisteredOnlyUnderAStoredIdAndWithoutForce) {
  const struct {
    const char* id;
    bool force;
    DriverAction answer;
  } cases[] = {
      {"", false, kSendRegistered},
      {"f", false, kSendReregistered},
      {"f", true, kSendRegistered},
      {"not stored", false, kSendRegistered},
  };
  const auto records = stored_for(kPid);
  for (const auto& c : cases) {
    SCOPED_TRACE(c.id);
    DriverMachine machine(records, kPid);
    EXPECT_EQ(machine.subscribe(subscribe_as(c.id, 1, c.force)), Todo{kDialNew});
    EXPECT_EQ(machine.on_open(), Todo{kSubscribe});
    EXPECT_EQ(machine.take_subscribe().framework_info().id().value(), c.id);
    EXPECT_EQ(machine.on_subscribed(subscribe_as("given").call.framework_id(), Time()), Todo{c.answer});
    EXPECT_EQ(machine.id().value(), "given");
  }
}

TEST(DriverMachine, AStoredDriverThatNeverHeardItsIdSubscribesUnderIt) {
  Driver driver(kResumed);
  (void)driver.machine.subscribe(subscribe_as(""));
  (void)driver.machine.on_open();
  EXPECT_EQ(driver.machine.take_subscribe().framework_info().id().value(), "f");
  EXPECT_EQ(driver.subscribed(), Todo{kSendRegistered});
}

TEST(DriverMachine, OfTheSubscribesThatWaitForTheConnectionTheLastIsPassedOn) {
  Driver driver(kDialling);
  (void)driver.machine.subscribe(subscribe_as("f", 2));
  (void)driver.machine.on_open();
  EXPECT_EQ(driver.machine.take_subscribe().framework_info().name(), "message 2");
}

TEST(DriverMachine, WaitsAFifthOfASecondForLastCalls) { EXPECT_EQ(Driver(kHungUp).machine.delay(), 200ms); }

TEST(DriverMachine, TheDelayBetweenDialsDoublesUpToHalfAMinute) {
  Driver driver(kOutOfReach);
  for (const Duration longest : {1s, 2s, 4s, 8s, 16s, 30s, 30s}) {
    EXPECT_GE(driver.machine.delay(), longest / 2);
    EXPECT_LE(driver.machine.delay(), longest);
    (void)driver.machine.on_timer();
    (void)driver.machine.on_hang_up(HangUp::kUnreachable);
  }
}

TEST(DriverMachine, DriversThatFailedTogetherAreNotDialledTogether) {
  const FrameworkRegistry::Records records;
  std::set<Duration> delays;
  for (const char* pid : {kPid, kOtherPid}) {
    DriverMachine machine(records, pid);
    (void)machine.resume("f");
    (void)machine.on_hang_up(HangUp::kUnreachable);
    delays.insert(machine.delay());
  }
  EXPECT_EQ(delays.size(), 2U);
}

TEST(DriverOwnership, OnlyForceTakesAFrameworkFromAnotherScheduler) {
  const struct {
    const char* name;
    const char* owner;
    DriverRequest request;
    bool stale;
  } cases[] = {
      {"its own", kPid, subscribe_as("f"), false},
      {"another driver's", kOtherPid, subscribe_as("f"), true},
      {"a v1 scheduler's", "", subscribe_as("f"), true},
      {"with force", kOtherPid, subscribe_as("f", 1, true), false},
      {"not stored", kOtherPid, subscribe_as("g"), false},
      {"a new framework", kOtherPid, subscribe_as(""), false},
  };
  for (const auto& c : cases)
    EXPECT_EQ(is_stale_scheduler(stored_for(c.owner), kPid, c.request), c.stale) << c.name;
}

TEST(DriverOwnership, OnlyAnOrphanThatStillRunsIsToldThatItIsDisconnected) {
  using enum StrayCall;
  const struct {
    const char* owner;
    const char* id;
    mesos::Call::Type type;
    bool deactivate;
    StrayCall verdict;
  } cases[] = {
      {kPid, "f", mesos::Call::KILL, false, kOfOrphan},
      {kOtherPid, "not stored", mesos::Call::KILL, false, kOfOrphan},
      {kPid, "f", mesos::Call::SUPPRESS, false, kOfOrphan},
      {kPid, "f", mesos::Call::SUPPRESS, true, kOfEndedDriver},
      {kPid, "f", mesos::Call::ACKNOWLEDGE, false, kOfEndedDriver},
      {kPid, "f", mesos::Call::TEARDOWN, false, kOfEndedDriver},
      {kOtherPid, "f", mesos::Call::KILL, false, kOfFormerOwner},
      {kOtherPid, "f", mesos::Call::TEARDOWN, false, kOfFormerOwner},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(mesos::Call::Type_Name(c.type) + " for " + c.id + ", stored for " + c.owner);
    DriverRequest request = request_of(c.type, c.id);
    request.deactivate = c.deactivate;
    EXPECT_EQ(judge_stray_call(stored_for(c.owner), kPid, request), c.verdict);
  }
}

}  // namespace
}  // namespace mpp::testing::driver
