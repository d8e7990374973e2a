#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "policy/time.h"
#include "proxy/net/address.h"

namespace mpp {

// Slows the guessing of secrets. After a few wrong ones from a source, its credentials are checked only twice
// a second. Right ones wait their turn too, or the quick answer would give them away; but they are not locked
// out by somebody who guesses one after another.
class GuessBrake {
 public:
  static constexpr std::chrono::milliseconds kInterval{500};
  static constexpr int kFreeGuesses = 5;
  static constexpr std::chrono::seconds kLongestWait{10};
  static constexpr std::size_t kMostSources = 10'000;  // further ones count as one

  // How long this attempt must wait, or nothing if that would be too long. It counts as a wrong guess.
  [[nodiscard]] std::optional<Duration> take_turn(const net::Address& source, Time now);
  // The attempt was no wrong guess.
  void forgive(const net::Address& source);

 private:
  [[nodiscard]] std::string key_of(const net::Address& source) const;

  std::map<std::string, Time> paid_off_;  // by source: when its guesses so far come to one in each interval
  Time next_cleaning_;
};

}  // namespace mpp
