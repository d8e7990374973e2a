#pragma once

#include <string>
#include <string_view>

#include "policy/explain/draft.h"
#include "policy/explain/report.pb.h"
#include "policy/job.h"

namespace mpp {

// Explains the frameworks with the id `wanted`, or else with this name, or else with this principal, user or
// source address. Those in trouble come first.
//
// A `user` is told only of their own frameworks, and nothing of other frameworks, roles or entries; an empty
// `wanted` then stands for all. `user` has a principal only if the proxy has verified it, and is null for an
// administrator.
Job explain(const Evidence& evidence, const Peer* user, std::string_view wanted, report::Explanations& out);

// What to say when `explain` found none.
[[nodiscard]] std::string no_such_framework(const Evidence& evidence, std::string_view wanted);

// For a terminal: no text in it can move the cursor or start a line.
[[nodiscard]] std::string to_text(const report::Explanations& explanations);

}  // namespace mpp
