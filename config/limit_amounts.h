#pragma once

#include "config/yaml/reader.h"
#include "policy/rules/policy.h"

namespace mpp::config {

// The value of one key under `limits`, such as {cpus: 25%, tasks: 200}.
[[nodiscard]] Limit read_limit(Reader& reader, const Node& node, Limit::Scope scope);

// The value of `limits.reclaim`, which goes to the total among `limits`.
void read_reclaim(Reader& reader, const Node& node, std::vector<Limit>& limits);

// For a policy that has been read whole. Turns a limit's percentage of a pool into an amount, and refuses
// what cannot bound a pool.
void settle_bounds_on_pools(Reader& reader, Policy& policy);

}  // namespace mpp::config
