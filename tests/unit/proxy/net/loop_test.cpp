#include "proxy/net/loop.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <set>
#include <thread>

#include "proxy/net/backoff.h"
#include "proxy/net/job_runner.h"
#include "proxy/net/listener.h"
#include "proxy/net/resolver.h"
#include "proxy/net/worker.h"

namespace mpp::net {
namespace {

using std::chrono::milliseconds;

class LoopTest : public testing::Test {
 protected:
  [[nodiscard]] bool log_becomes(std::string_view expected) {
    return loop.run_until([&] { return log == expected; }, std::chrono::seconds(20));
  }
  Task note(const char* word) {
    return [this, word] { log += word; };
  }

  Loop loop;
  std::string log;
};

Job pause_until(const std::string& log, std::string awaited) {
  while (log != awaited) co_yield Job::kPause;
}

TEST_F(LoopTest, TheLoopTurnsWhileAJobRunsAndAStoppedJobNeverEnds) {
  JobRunner runner(loop), stopped(loop);
  runner.start(pause_until(log, "timer"), note(" done"));
  stopped.start(pause_until(log, "timer"), note(" never"));
  Timer timer(loop, [&] {
    stopped.stop();
    log += "timer";
  });
  timer.start(std::chrono::milliseconds(10));
  EXPECT_TRUE(log_becomes("timer done"));
  EXPECT_FALSE(runner.busy());
}

TEST_F(LoopTest, ATimerIsNeverEarlyAndMayDestroyItself) {
  const Time start = loop.now();
  Timer stopped(loop, note("stopped"));
  stopped.start(milliseconds(1));
  stopped.stop();
  std::optional<Timer> timer;
  timer.emplace(loop, [&, word = std::string(40, 'x')] {
    timer.reset();
    log = word.substr(39);
  });
  timer->start(milliseconds(7));
  ASSERT_TRUE(log_becomes("x"));
  EXPECT_GE(loop.now() - start, milliseconds(7));
}

TEST_F(LoopTest, ATimerMovesBothWaysAndClears) {
  Timer later(loop, note("later")), sooner(loop, note("sooner ")), cleared(loop, note("cleared"));
  const Time start = loop.now();
  later.start(milliseconds(1));
  cleared.start(milliseconds(1));
  cleared.stop();
  sooner.start(std::chrono::hours(1));
  sooner.start(Duration::zero());
  later.start(milliseconds(20));
  ASSERT_TRUE(log_becomes("sooner later"));
  EXPECT_GE(loop.now() - start, milliseconds(20));
}

TEST_F(LoopTest, WorkThatKeepsDeferringItselfLetsSignalsThrough) {
  const SignalWatch watch(loop, SIGUSR1, note("signal"));
  const Task slice = [&] { loop.defer(slice); };
  loop.defer(slice);
  loop.defer([] { raise(SIGUSR1); });
  EXPECT_TRUE(log_becomes("signal"));
}

TEST_F(LoopTest, AnotherThreadWakesIt) {
  const std::jthread other([&] { loop.post(note("posted")); });
  EXPECT_TRUE(log_becomes("posted"));
}

TEST_F(LoopTest, AWorkerRunsJobsElsewhereAndCompletesThemHereInOrder) {
  Worker worker(loop);
  const auto here = std::this_thread::get_id();
  worker.run(
      [] { return std::this_thread::get_id(); },
      [&](std::thread::id there) { log += there != here && std::this_thread::get_id() == here ? "a" : "?"; });
  worker.run([] {}, note("b"));
  EXPECT_TRUE(log_becomes("ab"));
}

TEST_F(LoopTest, AWorkerDestroysWhatIsLeftToItOnceNobodyHoldsIt) {
  Worker worker(loop);
  const auto on_destroy = [&, here = std::this_thread::get_id()](void*) {
    loop.post(note(std::this_thread::get_id() == here ? "here" : "there"));
  };
  auto held = worker.dispose_later(std::shared_ptr<void>(&log, on_destroy));
  worker.run([] {}, note("held "));
  EXPECT_TRUE(log_becomes("held "));
  held.reset();
  EXPECT_TRUE(log_becomes("held there"));
}

TEST_F(LoopTest, ADyingWorkerFinishesItsJobsAndDropsTheirCompletions) {
  bool ran = false;
  Worker(loop).run([&] { ran = true; }, note("completion"));
  EXPECT_TRUE(ran);
  loop.post(note("end"));
  EXPECT_TRUE(log_becomes("end"));
}

TEST_F(LoopTest, ALookupIsAnsweredUnlessItWasDropped) {
  auto dropped = loop.resolver().resolve({"localhost", 5050}, [&](auto&) { log += "dropped"; });
  const auto kept = loop.resolver().resolve({"localhost", 5050}, [&](const Resolution& resolution) {
    const Address& address = resolution.addresses.at(0);
    log += address.is_loopback() ? std::to_string(address.port()) : address.text();
  });
  dropped.reset();
  EXPECT_TRUE(log_becomes("5050"));
}

TEST_F(LoopTest, AListenerNamesAPortThatIsTaken) {
  const Listener first(loop, {"127.0.0.1", 0}, nullptr, nullptr);
  EXPECT_THAT([&] { Listener(loop, first.address().host_port(), nullptr, nullptr); },
              testing::ThrowsMessage<std::runtime_error>("cannot listen on " + first.address().text() +
                                                         ": Address already in use"));
}

TEST(Address, ReadsBothFamilies) {
  EXPECT_EQ(Address::parse("0:0::1", 80)->text(), "[::1]:80");
  EXPECT_EQ(Address::parse("::ffff:10.0.0.1", 80)->text(), "10.0.0.1:80");
  EXPECT_TRUE(Address::parse("127.9.9.9")->is_loopback());
  EXPECT_FALSE(Address::parse("128.0.0.1")->is_loopback());
  EXPECT_TRUE(Address::parse("::")->is_wildcard());
  EXPECT_FALSE(Address::parse("0.0.0.1")->is_wildcard());
  for (const char* bad : {"", "localhost", "[::1]", "1.2.3"}) EXPECT_FALSE(Address::parse(bad)) << bad;
}

TEST(Backoff, DoublesUpToItsCeilingWithJitter) {
  Backoff backoff(milliseconds(100), milliseconds(500));
  std::set<Duration> firsts;
  for (int round = 0; round < 20; ++round) {
    for (const int ceiling : {100, 200, 400, 500, 500}) {
      const Duration delay = backoff.next();
      EXPECT_TRUE(delay >= milliseconds(ceiling / 2) && delay <= milliseconds(ceiling));
      if (ceiling == 100) firsts.insert(delay);
    }
    backoff.reset();
  }
  EXPECT_GT(firsts.size(), 1U);
}

}  // namespace
}  // namespace mpp::net
