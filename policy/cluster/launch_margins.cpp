#include "policy/cluster/launch_margins.h"

#include <algorithm>
#include <utility>

namespace mpp {
namespace {

// Fewer tasks than these within two rounds are no burst: each waits, and the stored use stays exact.
constexpr Milli kLeastBurst = Milli{5} * 1000;
constexpr int kMarginFactor = 3;

Amounts margin_for(Amounts unwritten) {
  if (amount_in(unwritten, kTaskCount) < kLeastBurst) return {};
  for (auto& [name, amount] : unwritten) amount *= kMarginFactor;
  return unwritten;
}

}  // namespace

bool LaunchMargins::take(const Usage::HolderKey& holder, const Amounts& launched) {
  Margin& margin = margins_[holder];
  add_amounts(margin.unwritten, launched);
  add_amounts(margin.latest, launched);
  const auto fits = [&](const auto& one) { return one.second <= amount_in(margin.stored, one.first); };
  if (std::ranges::all_of(margin.unwritten, fits)) return true;
  raise_amounts(margin.stored, margin_for(margin.unwritten));
  return false;
}

bool LaunchMargins::begin_round() {
  bool shrunk = false;
  for (auto entry = margins_.begin(); entry != margins_.end();) {
    Margin& margin = entry->second;
    margin.unwritten = std::exchange(margin.latest, {});
    // Only a margin that is far too large is cut, since each change is a write.
    if (amount_in(margin.stored, kTaskCount) > amount_in(margin.unwritten, kTaskCount) * kMarginFactor * 4) {
      for (auto& [name, amount] : margin.stored)
        amount = std::min(amount, amount_in(margin.unwritten, name) * kMarginFactor);
      shrunk = true;
    }
    entry = margin.unwritten.empty() ? margins_.erase(entry) : std::next(entry);
  }
  return shrunk;
}

}  // namespace mpp
