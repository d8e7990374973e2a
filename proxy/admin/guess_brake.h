#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <string>

#include "policy/time.h"
#include "proxy/net/address.h"

namespace mpp {

// Slows the guessing of secrets. After a few wrong ones from a source, its credentials are checked only after
// a delay. Right ones are delayed too, or the quick answer would give them away. The delay has a ceiling and
// nobody is turned away, so a guesser cannot lock out an operator on the same host.
class GuessBrake {
 public:
  static constexpr std::chrono::milliseconds kInterval{500};
  static constexpr int kFreeGuesses = 5;
  static constexpr std::chrono::seconds kLongestWait{5};
  static constexpr std::size_t kMostSources = 10'000;  // further ones count as one

  [[nodiscard]] Duration delay(const net::Address& source, Time now) const;
  // Adds kInterval to the source's delay, which shrinks as time passes.
  void note_wrong_secret(const net::Address& source, Time now);

 private:
  [[nodiscard]] std::string key_of(const net::Address& source) const;

  std::map<std::string, Time> delayed_until_;  // by source; in the past while it has free guesses
  Time next_cleaning_;
};

}  // namespace mpp
