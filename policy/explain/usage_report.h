#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "policy/explain/report.pb.h"
#include "policy/protocol/governor.h"

namespace mpp {

// What `usage --by` sums over.
struct Grouping {
  enum class Kind { kRule, kRole, kPrincipal, kUser, kFramework, kLabel };

  Kind kind = Kind::kRule;
  std::string label = {};     // the key, for kLabel
  std::string text = "rule";  // what it was parsed from

  // Nothing unless it is one of kGroupings.
  [[nodiscard]] static std::optional<Grouping> parse(std::string_view text);
};
inline constexpr std::string_view kGroupings = "rule, role, principal, user, framework or label:KEY";

// Who holds what now, how full each limit, quota limit and pool is and who fills it, and who holds offers.
// Each list has at most `most_rows` rows. It looks at each framework and each held offer, and at no task.
[[nodiscard]] report::Usage usage_report(const Governor& governor, const Grouping& by, std::size_t most_rows,
                                         Time now);

// For a terminal: no text in it can move the cursor or start a line.
[[nodiscard]] std::string to_text(const report::Usage& usage);

}  // namespace mpp
