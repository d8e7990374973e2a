#pragma once

// The readers of a policy file's sections, and of the values that several sections take.

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "config/yaml/reader.h"
#include "policy/rules/policy.h"

namespace mpp::config {

using PoolsByName = std::map<std::string, const Pool*>;

// One entry of `rules`. `names` holds those of the entries before it.
[[nodiscard]] Rule read_rule(Reader& reader, const Node& node, const PoolsByName& pools,
                             std::set<std::string>& names);

// One entry of `guards`. `names` holds those of the rules, and of the guards before it.
[[nodiscard]] Guard read_guard(Reader& reader, const Node& node, const absl::TimeZone& zone,
                               std::set<std::string>& names);

[[nodiscard]] std::vector<Pool> read_pools(Reader& reader, const Node& node);
[[nodiscard]] std::vector<Quota> read_quotas(Reader& reader, const Node& node);
[[nodiscard]] std::vector<ReservationRule> read_reservations(Reader& reader, const Node& node,
                                                             const absl::TimeZone& zone);

// With `of_agents`, the list chooses agents where there is no offer to ask about.
[[nodiscard]] std::vector<Constraint> read_constraints(Reader& reader, const Node& node, bool of_agents);

// The `container` section. A guard's lacks the keys that choose a containerizer or an image.
[[nodiscard]] ContainerRule read_rule_container(Reader& reader, const Node& node);
[[nodiscard]] ContainerRule read_guard_container(Reader& reader, const Node& node);

// The `tasks` section of a rule or a guard.
[[nodiscard]] TaskRule read_task_rule(Reader& reader, const Node& node);

// The value of one key under `limits`, such as {cpus: 25%, tasks: 200}.
[[nodiscard]] Limit read_limit(Reader& reader, const Node& node, Limit::Scope scope);

// The value of `limits.reclaim`, which goes to the total among `limits`.
void read_reclaim(Reader& reader, const Node& node, std::vector<Limit>& limits);

// For a policy that has been read whole. Turns a limit's percentage of a pool into an amount, and refuses
// what cannot bound a pool.
void settle_bounds_on_pools(Reader& reader, Policy& policy);

using Fields = std::vector<Reader::Field>;

[[nodiscard]] Fields joined(Fields first, const Fields& second);

// Each field writes into the argument. `names` holds those of the entries before this one.
[[nodiscard]] Fields entry_fields(Reader& reader, Entry& entry, std::set<std::string>& names);
[[nodiscard]] Fields match_fields(Reader& reader, Match& match);
[[nodiscard]] Fields offer_duration_fields(Reader& reader, OfferRule& offers);

[[nodiscard]] Patterns read_patterns(Reader& reader, const Node& node, bool of_roles = false);
[[nodiscard]] std::vector<std::pair<std::string, Patterns>> read_label_patterns(Reader& reader,
                                                                                const Node& node);
// A text that the glob matches, to be checked in its place.
[[nodiscard]] std::string with_sample_for_wildcards(std::string glob);

[[nodiscard]] std::vector<Network> read_networks(Reader& reader, const std::vector<const Node*>& items);
// A sentence that a framework is told.
[[nodiscard]] std::string read_told_text(Reader& reader, const Node& node);

[[nodiscard]] std::string read_resource_name(Reader& reader, const Node& node);
[[nodiscard]] Amounts read_amounts(Reader& reader, const Node& node);
// Refuses an empty mapping.
void require_amounts(Reader& reader, const Node& node);

// `from` must be read before `until`.
[[nodiscard]] Reader::Field from_field(Reader& reader, const absl::TimeZone& zone, Schedule& schedule);
[[nodiscard]] Reader::Field until_field(Reader& reader, const absl::TimeZone& zone, Schedule& schedule);
// A time after which tasks are ended.
[[nodiscard]] std::optional<Duration> read_ending_time(Reader& reader, const Node& node);

}  // namespace mpp::config
