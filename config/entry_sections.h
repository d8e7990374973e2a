#pragma once

// The keys that rules and guards have in common, and the values that several sections take.

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "config/yaml/reader.h"
#include "policy/rules/policy.h"

namespace mpp::config {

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
// The same, with at least one.
[[nodiscard]] Amounts read_bounds(Reader& reader, const Node& node);

// `from` must be read before `until`.
[[nodiscard]] Reader::Field from_field(Reader& reader, const TimeZone& zone, Schedule& schedule);
[[nodiscard]] Reader::Field until_field(Reader& reader, const TimeZone& zone, Schedule& schedule);
// A time after which tasks are ended.
[[nodiscard]] std::optional<Duration> read_ending_time(Reader& reader, const Node& node);

}  // namespace mpp::config
