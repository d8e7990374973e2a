#include "policy/mesos/amounts.h"

#include <algorithm>
#include <cmath>

#include "policy/text/words.h"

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

Milli amount_in(const Amounts& amounts, std::string_view name) {
  const auto found = amounts.find(name);
  return found == amounts.end() ? 0 : found->second;
}

void add_amounts(Amounts& to, const Amounts& more, int sign) {
  for (const auto& [name, amount] : more) {
    const auto sum = to.try_emplace(name).first;
    if ((sum->second += sign * amount) == 0) to.erase(sum);
  }
}

void raise_amounts(Amounts& amounts, const Amounts& least) {
  for (const auto& [name, amount] : least) {
    if (amount > amount_in(amounts, name)) amounts[name] = amount;
  }
}

void lower_bounds(Amounts& bounds, const Amounts& most) {
  for (const auto& [name, amount] : most) {
    Milli& bound = bounds.try_emplace(name, amount).first->second;
    bound = std::min(bound, amount);
  }
}

std::string amounts_text(const Amounts& amounts) {
  return words::join(amounts, ", ", [](const auto& one) { return one.first + ' ' + milli_text(one.second); });
}

}  // namespace mpp
