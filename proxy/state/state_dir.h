#pragma once

#include <memory>
#include <string>

#include "proxy/state/medium.h"

namespace mpp {

// systemd's $STATE_DIRECTORY, else mesos-policy-proxy under $XDG_STATE_HOME or ~/.local/state.
// Throws StateError if the environment names none of them.
[[nodiscard]] std::string default_state_dir();

// Creates the directory if need be, and holds it against other processes while the result lives.
// Throws StateError.
// `file` is the name of the log in it.
[[nodiscard]] std::unique_ptr<Medium> open_state_dir(const std::string& path, std::string file = "state");

}  // namespace mpp
