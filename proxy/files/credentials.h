#pragma once

// Files of secrets. No problem that these report quotes the file.

#include <map>
#include <string>
#include <string_view>

#include "config/problem.h"

namespace mpp {

struct Credential {
  std::string principal;
  std::string secret;
};

// Secrets by principal.
using Credentials = std::map<std::string, std::string, std::less<>>;

// As a master's --credentials: {"credentials": [{"principal": ..., "secret": ...}]}, or a principal
// and its secret on each line.
[[nodiscard]] config::Loaded<Credentials> parse_credentials(std::string_view text, const std::string& file);
[[nodiscard]] config::Loaded<Credentials> load_credentials(const std::string& path);
// The same, but it may be empty, so that the last operator can be withdrawn too.
[[nodiscard]] config::Loaded<Credentials> load_operators(const std::string& path);

// As an agent's --credential: {"principal": ..., "secret": ...}, or one line. A list of one will do.
[[nodiscard]] config::Loaded<Credential> load_credential(const std::string& path);

// One word of visible ASCII. White space round it does not count.
[[nodiscard]] config::Loaded<std::string> load_token(const std::string& path);

}  // namespace mpp
