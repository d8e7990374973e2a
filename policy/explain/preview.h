#pragma once

#include <span>

#include "policy/explain/draft.h"

namespace mpp {

// Adds to an explanation what would differ if an audited entry, or all of them, were enforced. `trials` are
// those of the framework's roles that would have the same entries. Returns the part that it has added.
report::Explanation& add_preview(Draft& draft, const Session& session,
                                 std::span<const RoleTerms* const> trials);

}  // namespace mpp
