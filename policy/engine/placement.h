#pragma once

// Where terms put a framework: its rules and roles, the rejected roles, and what audited rules would make of
// them.

#include <functional>
#include <string>

#include "policy/engine/terms.h"
#include "policy/findings.h"

namespace mpp {

// With no `role`, it is about the framework as a whole.
using ReportOnRole = std::function<void(Finding::Kind kind, const RoleTerms* role, const Remark& remark)>;
void report_placement(const Terms& terms, bool subscribed, const ReportOnRole& report);
// What that would tell, in a form that can be compared.
[[nodiscard]] std::string placement_text(const Terms& terms);

}  // namespace mpp
