#include "proxy/admin/guess_brake.h"

#include <gtest/gtest.h>

namespace mpp {
namespace {

net::Address source_at(const std::string& ip) { return net::Address::parse(ip).value_or(net::Address()); }

TEST(GuessBrake, SpacesOutTheGuessesOfOneHostAndNoOthers) {
  const std::pair<const char*, const char*> same_host[] = {
      {"10.0.0.1", "10.0.0.1"}, {"127.0.0.1", "127.9.9.9"}, {"2001:db8::1", "2001:db8::ffff"}};
  for (const auto& [one, again] : same_host) {
    SCOPED_TRACE(again);
    GuessBrake brake;
    const Time now(std::chrono::hours(1));
    for (int guess = 0; guess < 25; ++guess)
      EXPECT_EQ(brake.take_turn(source_at(one), now), std::max(guess - 4, 0) * GuessBrake::kInterval);
    EXPECT_EQ(brake.take_turn(source_at(again), now), std::nullopt);
    EXPECT_EQ(brake.take_turn(source_at("10.0.0.2"), now), Duration());
    EXPECT_EQ(brake.take_turn(source_at("2001:db8:0:1::1"), now), Duration());
    EXPECT_EQ(brake.take_turn(source_at(one), now + std::chrono::seconds(13)), Duration());
  }
}

TEST(GuessBrake, RightSecretsCostNothing) {
  GuessBrake brake;
  for (int request = 0; request < 100; ++request) {
    EXPECT_EQ(brake.take_turn(source_at("10.0.0.1"), Time(std::chrono::hours(1))), Duration());
    brake.forgive(source_at("10.0.0.1"));
  }
}

}  // namespace
}  // namespace mpp
