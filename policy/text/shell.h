#pragma once

// Whether a shell would run a part of a text that somebody has pasted into its script.

#include <string_view>

namespace mpp {

// With no quotes around it. Spaces may split it into words.
[[nodiscard]] bool is_plain_to_a_shell(std::string_view text);

// Between double quotes. $NAME and ${NAME} run nothing.
[[nodiscard]] bool escapes_double_quotes(std::string_view text);

}  // namespace mpp
