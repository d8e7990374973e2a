#pragma once

// Values that are valid, and mean less than they seem to someone who knows Marathon, Spark, Docker or
// templates. Each function gives a sentence with what to write, or nothing.

#include <optional>
#include <string>
#include <string_view>

#include "policy/mesos/amounts.h"
#include "policy/rules/constraint.h"

namespace mpp {

using Doubt = std::optional<std::string>;

// `text` is what `condition` was parsed from.
[[nodiscard]] Doubt condition_doubt(const Condition& condition, std::string_view text);
// `takes_regex`: the key also takes {regex: ...}.
[[nodiscard]] Doubt glob_doubt(std::string_view glob, bool takes_regex = false);
[[nodiscard]] Doubt regex_doubt(std::string_view regex);
// For ${NAME}, {{ name }} and the like. With `filled`, the key fills in {user}, {principal} and {role}.
[[nodiscard]] Doubt template_doubt(std::string_view text, bool filled);
// For the value of a rule's `role`.
[[nodiscard]] Doubt target_doubt(std::string_view target);

// "cpus" for "cpu", "CPUs" or "cores". Nothing for a name that is right, or like none of Mesos's own.
[[nodiscard]] std::optional<std::string> resource_meant(std::string_view name);
[[nodiscard]] Doubt resource_doubt(std::string_view name);
[[nodiscard]] Doubt memory_doubt(const Amounts& amounts);

// For what a template prints for a list or for a variable that is not set, such as u'ann' or <no value>.
[[nodiscard]] Doubt printed_value_doubt(std::string_view text);
// For a pattern under `key` that is empty, or that holds several names. `quoted`: its writer meant the
// spaces.
[[nodiscard]] Doubt run_together_doubt(std::string_view key, std::string_view text, bool quoted);

}  // namespace mpp
