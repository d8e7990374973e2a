#pragma once

#include <string>

#include "policy/rules/policy.h"

namespace mpp {

// Whom an exception of a guard spares, as in "principal 'ann' or 'bo' and task 'backup-*'".
[[nodiscard]] std::string to_text(const Exception& exception);

}  // namespace mpp
