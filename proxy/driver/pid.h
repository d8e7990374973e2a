#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "proxy/http/message.h"
#include "proxy/net/address.h"

namespace mpp {

// The address of a libprocess actor, as in "scheduler-1@10.0.0.7:41000".
struct Pid {
  std::string id;
  net::Address address;

  // A sender chooses this text, and it ends up in the request line of a connection that the proxy opens.
  // So the host must be a literal IPv4 address, and the id a plain word.
  [[nodiscard]] static std::optional<Pid> parse(std::string_view text);
  [[nodiscard]] std::string text() const { return id + '@' + address.text(); }
};

// Who a request says that it is from, if it is a libprocess message at all.
[[nodiscard]] std::optional<std::string_view> libprocess_sender(const http::Request& request);

}  // namespace mpp
