#pragma once

// Limits, quota limits and pools as the usage report shows them.

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "policy/explain/limit_status.h"
#include "policy/explain/report.pb.h"
#include "policy/explain/reporting.h"

namespace mpp {

// The row of a limit or a quota limit, without the frameworks that fill it or wait for it.
[[nodiscard]] report::Usage::Limit limit_row(const Governor& governor, const LimitStatus& limit);
// Adds the fullest limits, quota limits and pools, with who fills each and how many frameworks wait.
void add_limit_rows(const Governor& governor, std::size_t most_rows, report::Usage& out);

// Who holds these resources in a role and below it, for a quota whose use no account follows.
[[nodiscard]] report::Usage::Limit quota_row(const Governor& governor, const std::string& role,
                                             const Amounts& amounts);

// One framework's part in a limit or a pool.
struct Filler {
  std::string_view framework;
  int tasks = 0;
  Amounts held = {};     // only what is bounded
  Amounts offered = {};  // the same
};
// The frameworks that use some of it or hold offers for some, the largest user first.
[[nodiscard]] std::vector<Filler> fillers(const Governor& governor, const LimitStatus& limit);
[[nodiscard]] std::vector<Filler> pool_fillers(const Governor& governor, const std::string& pool);

// Sets a row's name, id and principal. The principal is the one that rules see.
void name_framework(const Governor& governor, std::string_view id, auto& row) {
  const mesos::FrameworkInfo& info = framework_info(governor, id);
  const auto terms = governor.frameworks().terms(id);
  row.set_name(clipped(info.name()));
  row.set_id(clipped(id));
  row.set_principal(clipped(terms ? terms->principal : info.principal()));
}

// Keeps the `most` rows with the lowest keys, in order. Returns how many it removed.
int keep_first(auto& rows, std::size_t most, auto key_of) {
  const auto end = rows.begin() + static_cast<std::ptrdiff_t>(std::min(most, rows.size()));
  std::partial_sort(rows.begin(), end, rows.end(),
                    [&](const auto& left, const auto& right) { return key_of(left) < key_of(right); });
  const auto removed = static_cast<int>(rows.end() - end);
  rows.erase(end, rows.end());
  return removed;
}

}  // namespace mpp
