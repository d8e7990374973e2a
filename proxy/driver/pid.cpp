#include "proxy/driver/pid.h"

#include <algorithm>
#include <cctype>

#include "policy/text/words.h"

namespace mpp {

std::optional<Pid> Pid::parse(std::string_view text) {
  constexpr std::size_t kLongestId = 200;
  const std::size_t at = text.find('@');
  const std::size_t colon = text.find(':');
  if (at == 0 || at > kLongestId || colon == std::string_view::npos || colon < at) return std::nullopt;

  const std::string_view id = text.substr(0, at);
  const bool plain = std::all_of(id.begin(), id.end(), [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.' || c == '(' || c == ')';
  });
  if (!plain || id.front() == '.') return std::nullopt;

  const std::uint16_t port = words::integer<std::uint16_t>(text.substr(colon + 1)).value_or(0);
  if (port == 0) return std::nullopt;
  const auto address = net::Address::parse(text.substr(at + 1, colon - at - 1), port);
  if (!address || address->is_wildcard()) return std::nullopt;
  return Pid{std::string(id), *address};
}

std::optional<std::string_view> libprocess_sender(const http::Request& request) {
  if (request.method != "POST") return std::nullopt;
  if (const auto from = request.headers.find("Libprocess-From")) return from;
  constexpr std::string_view kPrefix = "libprocess/";
  const std::string_view agent = request.headers.get("User-Agent");
  if (!agent.starts_with(kPrefix)) return std::nullopt;
  return agent.substr(kPrefix.size());
}

}  // namespace mpp
