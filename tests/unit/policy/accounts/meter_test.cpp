#include "policy/accounts/meter.h"

#include <gtest/gtest.h>

#include "policy/accounts/account_book.h"
#include "tests/unit/policy/notation.h"
#include "tests/unit/policy/policies.h"

namespace mpp {
namespace {

using testing::proto;

// A meter on a cluster view, with a clock that starts at 2027-01-01T12:00Z.
class MeterTest : public ::testing::Test, Findings, Archive {
 protected:
  static constexpr int kStart = 1'798'804'800;

  // As a new process would, at the present time.
  void start(const std::string& policy = "") {
    meter_.reset();
    governor_ =
        std::make_unique<Governor>(testing::policy_of(policy), GovernorOptions(),
                                   *static_cast<Findings*>(this), *static_cast<Archive*>(this), Archived());
    meter_.emplace(*governor_, read_until_, now_);
    governor_->ledgers().on_task_end = std::bind_front(&Meter::task_ended, &*meter_);
    governor_->ledgers().executors.on_count = std::bind_front(&Meter::executor_counted, &*meter_);
  }
  void TearDown() override { governor_->ledgers().executors.on_count = nullptr; }

  static std::string status(const std::string& id, const char* state, int at) {
    return "task_id {value: '" + id + "'} state: " + state + " timestamp: " + std::to_string(kStart + at);
  }
  // With two CPUs. The times are seconds from the start.
  static std::string task(const std::string& id, int began = -1, int ended = -1) {
    std::string text = "name: 't' task_id {value: '" + id +
                       "'} framework_id {value: 'F'} agent_id {value: 'a'} " +
                       "executor_id {value: 'e'} resources {name: 'cpus' type: SCALAR scalar {value: 2}} " +
                       (ended < 0 ? "state: TASK_RUNNING" : "state: TASK_FINISHED");
    if (began >= 0) text += " statuses {" + status(id, "TASK_RUNNING", began) + '}';
    return ended < 0 ? text : text + " statuses {" + status(id, "TASK_FINISHED", ended) + '}';
  }

  static constexpr const char* kRegistered =
      "agents {agent_info {hostname: 'a' id {value: 'a'}} active: true version: '1'}";
  void snapshot(const std::string& tasks = "", const std::string& executors = "",
                const std::string& agents = kRegistered) {
    const bool was_known = governor_->view().known();
    const auto listing = std::make_shared<const Listing>(proto<ClusterView::State>(
        "get_agents {" + agents +
        "} "
        "get_frameworks {frameworks {framework_info {id {value: 'F'} name: 'job' user: 'u' principal: 'ann'} "
        "active: true connected: true recovered: false}} get_tasks {" +
        tasks + "} get_executors {" + executors + '}'));
    governor_->view().tasks().set_time(now_);
    governor_->view().take_snapshot(*listing, now_).finish();
    meter_->snapshot_taken(listing, was_known, now_);
  }
  // The master is lost now, and at that second a new one leads, to which the agent has yet to return.
  void fail_over_until(int second) {
    governor_->view().lose();
    run_until(second);
    snapshot("", "", "recovered_agents {hostname: 'a' id {value: 'a'}}");
  }
  void hear(const std::string& text) {
    const auto event = proto<mesos::OperatorEvent>(text);
    governor_->view().tasks().set_time(now_);
    meter_->event_heard(event, now_);
    governor_->view().apply(event);
  }
  void launch(const std::string& id) { hear("type: TASK_ADDED task_added {task {" + task(id) + "}}"); }
  void finish(const std::string& id, int said) {
    hear("type: TASK_UPDATED task_updated {framework_id {value: 'F'} state: TASK_FINISHED status {" +
         status(id, "TASK_FINISHED", said) + "}}");
  }
  void run_until(int second) {
    while (now_ < at(second)) meter_->advance(now_ += std::chrono::milliseconds(500));
  }
  static Time at(int second) { return Time(std::chrono::seconds(kStart + second)); }

  void enter(const std::optional<Charged>& reading) {
    if (!reading) return;
    book_.add(*reading);
    read_until_ = reading->until;
  }
  // ann's CPU seconds, after a reading.
  double read(const char* since = "2027-01-01", const char* until = "2028-01-01") {
    std::optional<Charged> reading;
    meter_->read(now_, reading).finish();
    enter(reading);
    const auto report =
        book_.report({"principal", parse_date(since).value_or(0), parse_date(until).value_or(0)});
    EXPECT_TRUE(report.accounts().empty() || report.accounts(0).name() == "ann");
    return report.accounts().empty() ? 0 : report.accounts(0).seconds().at("cpus");
  }

  void report(const Finding& /*finding*/) override {}
  void put(std::string /*key*/, std::string /*value*/) override {}
  void erase(const std::string& /*key*/) override {}

  Time now_ = at(0);
  Time read_until_ = at(0);
  std::unique_ptr<Governor> governor_;
  std::optional<Meter> meter_;
  AccountBook book_{{}};
};

TEST_F(MeterTest, CountsRunningAndEndedTasksOnceAndIgnoresTheTimeInAStatus) {
  start();
  snapshot();
  launch("long");
  run_until(10);
  launch("short");
  EXPECT_EQ(read(), 20);
  run_until(15);
  finish("short", 0);
  run_until(30);
  EXPECT_EQ(read(), 60 + 10);
}

TEST_F(MeterTest, ACrashLosesNothingThatTheMasterHasKept) {
  const std::string executor =
      "executors {agent_id {value: 'a'} executor_info {executor_id {value: 'e'} framework_id {value: 'F'} "
      "resources {name: 'cpus' type: SCALAR scalar {value: 100}}}}";
  start();
  snapshot("", executor);
  for (const char* id : {"through", "ended-before", "ended-unread", "ended-in-outage"}) launch(id);
  run_until(5);
  finish("ended-before", 5);
  run_until(10);
  (void)read();
  run_until(12);
  finish("ended-unread", 12);
  governor_->ledgers().executors.on_count = nullptr;

  now_ = at(100);
  start();
  EXPECT_EQ(read(), 2 * (10 + 5 + 10 + 10) + 1000) << "nothing is read before the view is known";
  snapshot("tasks {" + task("through", 0) + "} completed_tasks {" + task("ended-before", 0, 5) +
               "} completed_tasks {" + task("ended-unread", 0, 12) + "} tasks {" +
               task("ended-in-outage", 0, 40) + "} completed_tasks {" + task("unseen", 50, 57) + '}',
           executor);
  EXPECT_EQ(read(), 2 * (100 + 5 + 12 + 40 + 7) + 10'000);
}

TEST_F(MeterTest, AReadingAfterTheMasterIsLostKeepsWhatTheNextMasterWillNotKnow) {
  start();
  snapshot();
  for (const char* id : {"through", "ended"}) launch(id);
  run_until(9);
  finish("ended", 9);
  run_until(10);
  governor_->view().lose();
  run_until(15);
  EXPECT_EQ(read(), 2 * (10 + 9));

  now_ = at(20);
  start();
  snapshot("tasks {" + task("through", 0) + '}');
  EXPECT_EQ(read(), 2 * (20 + 9));
}

TEST_F(MeterTest, WhatEndsWhileTheMasterIsLostCountsUntilItsEndOrElseUntilThatLoss) {
  start();
  snapshot(
      "",
      "executors {agent_id {value: 'a'} executor_info {executor_id {value: 'e'} framework_id {value: 'F'} "
      "resources {name: 'cpus' type: SCALAR scalar {value: 100}}}}");
  launch("kept");
  launch("forgotten");
  run_until(10);
  governor_->view().lose();
  run_until(60);
  snapshot("completed_tasks {" + task("kept", 0, 25) + '}');
  EXPECT_EQ(read(), 2 * (25 + 10) + 100 * 25);
}

TEST_F(MeterTest, WhatEndsInAFailoverCountsUntilItsEndHoweverTheNewMasterTellsOfIt) {
  start();
  snapshot();
  for (const char* id : {"event", "snapshot", "repeated", "unacknowledged"}) launch(id);
  run_until(9);
  finish("unacknowledged", 9);
  run_until(10);
  fail_over_until(20);
  run_until(200);
  hear("type: TASK_ADDED task_added {task {" + task("event", 0, 30) + "}}");
  hear("type: TASK_ADDED task_added {task {" + task("unacknowledged", 0, 9) + "}}");
  snapshot("tasks {" + task("snapshot", 0, 40) + "} completed_tasks {" + task("repeated", 0, 50) +
           " statuses {" + status("repeated", "TASK_RUNNING", 0) + "}} tasks {" + task("event", 0, 30) + '}');
  EXPECT_EQ(read(), 2 * (9 + 30 + 40 + 50));
}

TEST_F(MeterTest, ATaskWhoseStatusesHaveNoTimeCountsWhileTheProxyKnowsIt) {
  const std::string untimed = " statuses {task_id {value: 't'} state: TASK_RUNNING}";
  start();
  run_until(5);
  snapshot("tasks {" + task("t") + untimed + '}');
  run_until(10);
  fail_over_until(20);
  run_until(30);
  const std::string running = task("t");
  hear("type: TASK_ADDED task_added {task {" + running.substr(0, running.find("state:")) +
       "state: TASK_FINISHED" + untimed + " statuses {task_id {value: 't'} state: TASK_FINISHED}}}");
  EXPECT_EQ(read(), 2 * (30 - 5));
}

TEST_F(MeterTest, AProxyThatStartsInAFailoverChargesEachEndOnceWhicheverSnapshotHasIt) {
  const char* awaited = "recovered_agents {hostname: 'a' id {value: 'a'}}";
  now_ = at(20);
  start();
  std::string ended = "completed_tasks {" + task("first", 0, 5) + '}';
  snapshot(ended, "", awaited);
  run_until(30);
  hear("type: TASK_ADDED task_added {task {" + task("heard", 0, 11) + "}}");
  ended += " tasks {" + task("heard", 0, 11) + "} tasks {" + task("second", 0, 17) + '}';
  snapshot(ended, "", awaited);
  run_until(40);
  ended += " completed_tasks {" + task("last", 2, 35) + '}';
  snapshot(ended);
  snapshot(ended);
  EXPECT_EQ(read(), 2 * (5 + 11 + 17 + 33));
}

TEST_F(MeterTest, ASecondFailoverLosesNothingOfTheFirst) {
  start();
  snapshot();
  launch("t");
  run_until(10);
  fail_over_until(20);
  run_until(40);
  governor_->view().lose();
  run_until(50);
  snapshot("tasks {" + task("t", 0, 30) + '}');
  EXPECT_EQ(read(), 2 * 30);
}

TEST_F(MeterTest, ALostTaskCountsUntilItWasLost) {
  start();
  snapshot();
  launch("t");
  run_until(10);
  hear("type: TASK_UPDATED task_updated {framework_id {value: 'F'} state: TASK_LOST status {" +
       status("t", "TASK_LOST", 10) + "}}");
  run_until(30);
  EXPECT_EQ(read(), 20);
}

TEST_F(MeterTest, AStallDoesNotLengthenATask) {
  start();
  snapshot();
  launch("t");
  run_until(10);
  meter_->advance(now_ = at(70));
  EXPECT_TRUE(meter_->is_catching_up());
  finish("t", 20);
  EXPECT_EQ(read(), 40);
}

TEST_F(MeterTest, TasksThatEndDuringAReadingCountOnce) {
  start();
  snapshot();
  (void)read();  // which deals with the snapshot, so that the next one starts with the tasks
  for (int number = 100; number < 300; ++number) launch(std::to_string(number));
  run_until(10);
  std::optional<Charged> reading;
  Job job = meter_->read(now_, reading);
  ASSERT_TRUE(job.step() && job.step());
  run_until(11);
  finish("100", 11);
  finish("299", 11);
  job.finish();
  ASSERT_TRUE(reading);
  EXPECT_DOUBLE_EQ(reading->days.begin()->second.begin()->second.at("cpus"), 200 * 2 * 10);
  enter(reading);
  run_until(20);
  EXPECT_EQ(read(), 2 * (198 * 20 + 2 * 11));
}

TEST_F(MeterTest, DaysAreThoseOfThePolicysZone) {
  now_ = read_until_ = at(85 * 86400);  // 2027-03-27, the day before clocks go forward
  start("timezone: Europe/Berlin");
  snapshot();
  launch("t");
  now_ += std::chrono::days(2);
  EXPECT_EQ(read("2027-03-27", "2027-03-27"), 2 * 11 * 3600);
  EXPECT_EQ(read("2027-03-28", "2027-03-28"), 2 * 23 * 3600);
  EXPECT_EQ(read("2027-03-29", "2027-03-29"), 2 * 14 * 3600);
}

}  // namespace
}  // namespace mpp
