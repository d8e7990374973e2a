#pragma once

#include <set>
#include <string>
#include <vector>

#include "config/yaml/reader.h"
#include "policy/rules/policy.h"

namespace mpp::config {

// One entry of `rules`. `names` holds those of the rules before it.
[[nodiscard]] Rule read_rule(Reader& reader, const Node& node, const std::vector<Pool>& pools,
                             std::set<std::string>& names);

// With `of_agents`, the list chooses agents where there is no offer to ask about.
[[nodiscard]] std::vector<Constraint> read_constraints(Reader& reader, const Node& node, bool of_agents);

[[nodiscard]] std::string read_resource_name(Reader& reader, const Node& node);

}  // namespace mpp::config
