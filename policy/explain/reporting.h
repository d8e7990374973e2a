#pragma once

// What the reports share: amounts as their messages hold them, and text for a terminal.

#include <google/protobuf/map.h>

#include "policy/explain/clipped.h"
#include "policy/mesos/amounts.h"
#include "policy/text/words.h"

namespace mpp {

using ReportedAmounts = google::protobuf::Map<std::string, double>;

inline void write_amounts(const Amounts& amounts, ReportedAmounts& out) {
  for (const auto& [name, amount] : amounts) out[clipped(name)] = from_milli(amount);
}

[[nodiscard]] inline Amounts read_amounts(const ReportedAmounts& reported) {
  Amounts amounts;
  for (const auto& [name, amount] : reported) amounts[name] = to_milli(amount);
  return amounts;
}

// As in "cpus 3 of 5, mem 32 of 1024".
[[nodiscard]] inline std::string use_text(const Amounts& used, const Amounts& most) {
  return words::join(most, ", ", [&](const auto& one) {
    return one.first + ' ' + milli_text(amount_in(used, one.first)) + " of " + milli_text(one.second);
  });
}

// No line that is added can move the cursor or start another.
struct TextLines {
  std::string text;

  void add(const std::string& line) { text += words::printable(line) + '\n'; }
  void add_heading(const std::string& line) { text += '\n' + words::printable(line) + '\n'; }
};

}  // namespace mpp
