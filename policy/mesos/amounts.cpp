#include "policy/mesos/amounts.h"

#include <algorithm>
#include <cmath>

namespace mpp {

Milli to_milli(double value) {
  constexpr double kMost = 1e12;  // an exabyte of disk
  return std::isnan(value) ? 0 : std::llround(std::clamp(value, -kMost, kMost) * 1000);
}

std::string milli_text(Milli amount) {
  const Milli size = std::abs(amount);
  std::string text = (amount < 0 ? "-" : "") + std::to_string(size / 1000);
  if (size % 1000 == 0) return text;
  text += '.' + std::to_string(1000 + size % 1000).substr(1);
  return text.substr(0, text.find_last_not_of('0') + 1);
}

}  // namespace mpp
