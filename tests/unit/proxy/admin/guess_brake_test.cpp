#include "proxy/admin/guess_brake.h"

#include <gtest/gtest.h>

#include <algorithm>

namespace mpp {
namespace {

net::Address source_at(const std::string& ip) { return net::Address::parse(ip).value_or(net::Address()); }

constexpr Time kFirstGuess(std::chrono::hours(1));

TEST(GuessBrake, DelaysOneHostUpToACeilingAndNoOthers) {
  const std::pair<const char*, const char*> same_host[] = {
      {"10.0.0.1", "10.0.0.1"}, {"127.0.0.1", "127.9.9.9"}, {"2001:db8::1", "2001:db8::ffff"}};
  for (const auto& [one, again] : same_host) {
    SCOPED_TRACE(again);
    GuessBrake brake;
    for (int guess = 0; guess < 1000; ++guess) {
      EXPECT_EQ(brake.delay(source_at(again), kFirstGuess),
                std::clamp(guess - 4, 0, 10) * GuessBrake::kInterval);
      brake.note_wrong_secret(source_at(one), kFirstGuess);
    }
    EXPECT_EQ(brake.delay(source_at("10.0.0.2"), kFirstGuess), Duration());
    EXPECT_EQ(brake.delay(source_at("2001:db8:0:1::1"), kFirstGuess), Duration());
    EXPECT_EQ(brake.delay(source_at(one), kFirstGuess + GuessBrake::kLongestWait), Duration());
  }
}

TEST(GuessBrake, OneConnectionGetsTwoGuessesASecond) {
  GuessBrake brake;
  Time now = kFirstGuess;
  for (int guess = 0; guess < 5 + 120; ++guess) {
    now += brake.delay(source_at("10.0.0.1"), now);
    brake.note_wrong_secret(source_at("10.0.0.1"), now);
  }
  EXPECT_EQ(now, kFirstGuess + std::chrono::minutes(1));
}

}  // namespace
}  // namespace mpp
