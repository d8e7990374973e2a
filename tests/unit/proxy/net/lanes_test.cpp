#include "proxy/net/lanes.h"

#include <gtest/gtest.h>

#include <future>
#include <stdexcept>

namespace mpp::net {
namespace {

Job append_letter(std::string& order, char letter) {
  co_yield Job::kPause;
  if (letter == '!') throw std::runtime_error("a fault in one piece");
  order += letter;
}

TEST(Lanes, SlowWorkHoldsUpItsOwnLaneAndNoOther) {
  Loop loop;
  std::promise<void> release;
  std::string order;
  Lanes lanes(loop);
  lanes.add(
      "slow", 1, [&] { release.get_future().wait(); }, append_letter(order, 'a'));
  lanes.add("slow", 1, nullptr, append_letter(order, '!'));
  lanes.after("slow", [&] { order += 'b'; });
  lanes.after("idle", [&] { order += 'x'; });
  lanes.add("quick", 1, nullptr, append_letter(order, 'y'));
  EXPECT_TRUE(loop.run_until([&] { return order == "xy"; }, std::chrono::seconds(30)));
  EXPECT_EQ(lanes.load("slow").count, 3);
  release.set_value();
  EXPECT_TRUE(loop.run_until([&] { return lanes.bytes() == 0; }, std::chrono::seconds(30)));
  EXPECT_EQ(order, "xyab");
}

}  // namespace
}  // namespace mpp::net
