#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "policy/cluster/charges.h"

namespace mpp {

// What one label of a task records of its share in a pool. PoolLedger describes the form.
struct ShareLabel {
  std::string pool;
  std::string source;
  std::string item;  // empty for a pool that is an amount
  Milli size = 0;
};

// Nothing for a text of another form.
[[nodiscard]] std::optional<ShareLabel> read_share_label(const std::string& label);
// What a task holds of each pool: what its labels record, and its share of each `per_task` pool among
// `bounds` for which it has no label. A task has none if it was launched before its rule had the pool.
[[nodiscard]] Amounts shares_in(const std::vector<std::string>& labels, std::span<const Bound> bounds = {});

}  // namespace mpp
