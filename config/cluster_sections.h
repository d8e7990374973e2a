#pragma once

// The sections of a policy that concern the cluster and not one framework.

#include <vector>

#include "config/yaml/reader.h"
#include "policy/rules/policy.h"

namespace mpp::config {

[[nodiscard]] std::vector<Pool> read_pools(Reader& reader, const Node& node);
[[nodiscard]] std::vector<Quota> read_quotas(Reader& reader, const Node& node);
[[nodiscard]] std::vector<ReservationRule> read_reservations(Reader& reader, const Node& node,
                                                             const TimeZone& zone);

}  // namespace mpp::config
